"""A kernel in Python, on one case.

What a kernel returns stands in for its output. It is copied there outside the timed call only if
that call has done all the work: if it is plain memory of its own, in the output's type and layout.
It is then poisoned, as an output is, so that the next call must write it again.
"""

from __future__ import annotations

import ast
import itertools
import keyword
from typing import Any, Callable

import ksweep
from ksweep import _settings
from ksweep._arrays import Array
from ksweep._calls import bind, check_shape, matcher
from ksweep._dlpack import Memory
from ksweep._sources import source_of

Json = dict[str, Any]


def literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


class Kernel:
    active: Kernel | None = None

    def __init__(self, request: Json) -> None:
        Kernel.deactivate()
        self.source = source_of(request["object"])
        self.gpu: int | None = request.get("gpu")
        if self.gpu is not None:
            for library in self.source.libraries:
                library.use_gpu(self.gpu, request["stream"])
        self.library = self.source.library
        self.settings = _settings.usual_for(request["axes"]["precision"])
        self.settings.update(self.source.changed_settings)
        self.remarks = ksweep._Remarks()
        self.begin_case(request)

        options = request["options"]
        self.function: str = options.get("function", "run")
        self.run = self.source.function(self.function)
        self.tuning = {name: literal(text) for name, text in request.get("tuning", {}).items()}
        self.values: Json = {**request["axes"], "threads": request["threads"], **self.tuning}
        self.bindings: dict[int, list[Json]] = {
            binding["problem"]: binding["arguments"] for binding in request["bindings"]
        }
        for argument in itertools.chain(*self.bindings.values()):
            if keyword.iskeyword(argument["name"]):
                argument["name"] += "_"
        self.calls: dict[int, Callable[[], object]] = {}
        self.arrays: dict[int, Json] = {}
        self.returned: list[tuple[Array, Array]] = []  # each with its output
        if options.get("compile", "false") != "false":
            self.compile(options["compile"])

    def compile(self, setting: str) -> None:
        """The setting is "true", or one of torch.compile's modes."""
        if self.library.name != "torch":
            ksweep.skip("torch.compile is for a source that imports torch")
        mode = None if setting == "true" else setting
        self.run = self.library.module.compile(self.run, dynamic=False, mode=mode)

    def begin_case(self, request: Json) -> None:
        if request["threads"]:
            _settings.use_threads(request["threads"])
        case = {name: value for name, value in request["axes"].items() if name != "cache"}
        for library in self.source.libraries:
            if library.case != case:
                library.case = case
                library.begin_case()

    def has(self, function: str) -> bool:
        """The functions beside `run` belong to it alone."""
        return self.function == "run" and callable(getattr(self.source.module, function, None))

    @staticmethod
    def deactivate() -> None:
        if Kernel.active:
            Kernel.active.settings = _settings.read()
        Kernel.active = None

    def activate(self) -> None:
        if Kernel.active is not self:
            Kernel.deactivate()
            self.source.show()
            _settings.write(self.settings)
            ksweep._remarks = self.remarks
            Kernel.active = self

    def memory_of(self, argument: Json) -> Memory:
        return Memory(
            argument["data"], argument["dtype"], argument["shape"], argument["strides"], self.gpu
        )

    def value_of(self, argument: Json) -> Any:
        if "value" in argument:
            return argument["value"]
        return self.library.wrap(self.memory_of(argument))

    def values_for(self, problem: int) -> Json:
        if problem not in self.arrays:
            arguments = self.bindings[problem]
            self.arrays[problem] = {each["name"]: self.value_of(each) for each in arguments}
        return {**self.values, **self.arrays[problem]}

    def call_for(self, problem: int) -> Callable[[], object]:
        values = self.values_for(problem)
        operands = [argument for argument in self.bindings[problem] if "role" in argument]
        memories = [self.memory_of(operand) for operand in operands]
        run = bind(self.run, values, self.tuning)
        match = matcher(run, {each["name"]: each["role"] for each in operands}, self.library)
        library = self.library

        def is_own_memory(array: Array) -> bool:
            address = library.address(array)
            others = [library.address(other) for other, _ in self.returned]
            is_operand = any(memory.address <= address < memory.end for memory in memories)
            return not is_operand and address not in others

        def call() -> None:
            self.returned.clear()  # so that this call can reuse that memory
            for name, result in match(run()):
                output = values[name]
                if result is output:
                    continue
                is_like = library.is_like(result, output)
                array = result if is_like else library.as_array(result, output)
                check_shape(name, array, output)
                if is_like and is_own_memory(array):
                    self.returned.append((array, output))
                elif not is_like or library.address(array) != library.address(output):
                    library.copy(output, array)

        return library.with_own_memory(call)

    def prepare(self, problem: int) -> None:
        self.activate()
        if self.has("prepare"):
            prepare = bind(self.source.function("prepare"), self.values_for(problem), self.tuning)
            self.values["state"] = prepare()
            self.calls.clear()

    def call(self, problem: int) -> None:
        self.activate()
        if problem not in self.calls:
            self.calls[problem] = self.call_for(problem)
        self.calls[problem]()

    def finish(self, problem: int) -> None:
        self.activate()
        for array, output in self.returned:
            self.library.copy(output, array)
            self.library.poison(array)
        if self.has("finish"):
            bind(self.source.function("finish"), self.values_for(problem), self.tuning)()

    def release(self) -> None:
        self.returned.clear()
        if "state" in self.values:
            del self.values["state"]
            self.calls.clear()
