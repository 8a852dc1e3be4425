"""A user's source, imported from the copies beside its manifest."""

from __future__ import annotations

import functools
import importlib.util
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ksweep import _settings
from ksweep._arrays import Library, libraries_for, library_named


class Source:
    """Two sources may each have a module of one name, so only one's are visible at a time."""

    visible: Source | None = None
    tops: list[str] = []  # the folders with the copies of each

    def __init__(self, manifest: str) -> None:
        record = json.loads(Path(manifest).read_text())
        self.top = Path(manifest).parent / "files"
        Source.tops.append(str(self.top))
        self.main: Path = self.top / record["main"]
        self.libraries = libraries_for(record["imports"])
        self.own_names = {part.split(".")[0] for name in record["own"] for part in Path(name).parts}
        self.path = [str(self.main.parent), *sys_path_at_first]
        self.modules: dict[str, ModuleType] = {}
        self.changed_settings: _settings.Settings = {}

    def is_own(self, name: str) -> bool:
        if name.split(".")[0] not in self.own_names:
            return False
        module = sys.modules[name]
        places = [getattr(module, "__file__", None), *getattr(module, "__path__", [])]
        return any(place and place.startswith(str(self.top)) for place in places)

    def show(self) -> None:
        other = Source.visible
        if other is self:
            return
        if other:
            other.path = sys.path[:]
        if other and len(other.own_names) > 1:
            own = [name for name in list(sys.modules) if other.is_own(name)]
            other.modules = {name: sys.modules.pop(name) for name in own}
        sys.path[:] = self.path
        sys.modules.update(self.modules)
        Source.visible = self

    @functools.cached_property
    def module(self) -> Any:
        self.show()
        _settings.write({})
        before = _settings.read()
        name = f"{self.main.stem}_{id(self):x}"
        spec = importlib.util.spec_from_file_location(name, self.main)
        assert spec and spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        after = _settings.read()
        self.changed_settings = {key: after[key] for key in before if after[key] != before[key]}
        return module

    @property
    def library(self) -> Library:
        wanted = getattr(self.module, "ARRAYS", None)
        return library_named(wanted) if wanted else self.libraries[0]

    def function(self, name: str) -> Any:
        if not callable(getattr(self.module, name, None)):
            raise AttributeError(f"{self.main.name} defines no function `{name}`")
        return getattr(self.module, name)


sys_path_at_first = sys.path[:]


@functools.cache
def source_of(manifest: str) -> Source:
    return Source(manifest)
