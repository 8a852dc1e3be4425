"""The build step of a Python source. It finds what the source depends on, without running it.

The user's files are copied beside the manifest, and workers import those copies. So an edit during
a sweep changes nothing, and a file that was not found here is missing there instead of stale.
"""

from __future__ import annotations

import ast
import hashlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

ENDINGS = [".py", *importlib.machinery.EXTENSION_SUFFIXES]
LONGEST_NAME = 200


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def normal(path: Path) -> Path:
    return Path(os.path.abspath(path))


def module_file(path: Path) -> Path | None:
    """The file of the module or package that has this path, but for its ending."""
    candidates = [f"{path}/__init__.py", *(f"{path}{ending}" for ending in ENDINGS)]
    return next((Path(name) for name in candidates if os.path.isfile(name)), None)


def site_of(path: Path) -> Path | None:
    return next((up for up in path.parents if up.name in ("site-packages", "dist-packages")), None)


def add_distribution(name: str, packages: dict[str, str]) -> None:
    """With all that it requires."""
    from importlib import metadata

    key = re.sub(r"[-_.]+", "-", name).lower()
    if key in packages:
        return
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return
    record = distribution.read_text("RECORD") or ""
    own_lines = [line for line in record.splitlines() if not line.startswith("..")]
    packages[key] = f"{distribution.version} {digest(''.join(own_lines).encode())}"
    for requirement in distribution.requires or []:
        is_optional = re.search(r"\bextra\s*==", requirement)
        if not is_optional:
            add_distribution(re.split(r"[^\w.-]", requirement)[0], packages)


def add_installed(name: str, origin: Path, site: Path, packages: dict[str, str]) -> None:
    """A system's package may have no list of its files, and then counts by the time of one."""
    line = f"\n{origin.relative_to(site).parts[0]}".encode()
    for record in sorted(site.glob("*.dist-info/RECORD")):
        text = b"\n" + record.read_bytes()
        if line + b"/" in text or line + b"," in text:
            add_distribution(record.parent.name.split("-")[0], packages)
            return
    packages[name] = f"from {origin.stat().st_mtime_ns}"


class Search:
    def __init__(self, main: Path) -> None:
        self.roots = [main.parent]  # where the user's own modules may be
        self.files: dict[Path, bytes] = {}
        self.own: set[Path] = set()  # those of them that are copied
        self.imports: set[str] = set()
        self.packages: dict[str, str] = {}
        self.add(main, own=True)

    def add(self, path: Path, own: bool) -> None:
        path = normal(path)
        if path in self.files:
            return
        text = self.files[path] = path.read_bytes()
        if own:
            self.own.add(path)
        if path.suffix == ".py":
            self.scan(path, text, own)
        if own:
            for header in re.findall(rb'#\s*include\s*"([^"\n]+)"', text):
                self.add_named(os.fsdecode(header), path.parent)

    def scan(self, path: Path, text: bytes, own: bool) -> None:
        nodes = list(ast.walk(ast.parse(text, os.path.relpath(path))))
        if own:
            names = sorted(set(short_texts(nodes)))
            if b"sys.path" in text:
                self.add_roots([path.parent, path.parent.parent], ["", *names])
            for name in names:
                self.add_named(name, path.parent)
        for node in nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.add_import(alias.name.split("."))
            elif isinstance(node, ast.ImportFrom):
                start = node.module.split(".") if node.module else []
                for alias in node.names:
                    if node.level:
                        self.add_module(path.parents[node.level - 1], [*start, alias.name], own)
                    else:
                        self.add_import([*start, alias.name])

    def add_roots(self, bases: list[Path], names: list[str]) -> None:
        for folder in (normal(base / name) for base in bases for name in names):
            if folder not in self.roots and os.path.isdir(folder):
                self.roots.append(folder)

    def add_named(self, name: str, folder: Path) -> None:
        """A text may name a file to read, or a module to import."""
        if os.path.isfile(folder / name) and not name.startswith(("/proc/", "/sys/")):
            self.add(folder / name, own=not os.path.isabs(name))
        if re.fullmatch(r"\w+(\.\w+)*", name):
            for root in self.roots:
                self.add_module(root, name.split("."), own=True)

    def add_module(self, folder: Path, parts: list[str], own: bool) -> bool:
        """With the packages above it. Returns whether there is any of those."""
        files = [module_file(folder.joinpath(*parts[: i + 1])) for i in range(len(parts))]
        for file in filter(None, files):
            self.add(file, own)
        return any(files)

    def add_import(self, parts: list[str]) -> None:
        name = parts[0]
        if name == "ksweep" or any(self.add_module(root, parts, True) for root in self.roots):
            return
        spec = None if name == "__main__" else importlib.util.find_spec(name)
        if not spec:
            return
        folders = list(spec.submodule_search_locations or [])
        origin = Path(folders[0] if folders else spec.origin or "")
        site = site_of(origin)
        if site and name not in self.imports:
            add_installed(name, origin, site, self.packages)
        elif not site and origin.is_absolute():
            if not origin.is_relative_to(sysconfig.get_path("stdlib")):
                self.add_module(origin.parent, parts, own=False)
        self.imports.add(name)


def short_texts(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if 0 < len(node.value) < LONGEST_NAME and node.value.isprintable():
                yield node.value


def gather(source: str, manifest: str) -> int:
    main = normal(Path(source))
    try:
        search = Search(main)
    except SyntaxError as error:
        print(f"{error.filename}:{error.lineno}: error: {type(error).__name__}: {error.msg}")
        return 1
    top = os.path.commonpath([path.parent for path in search.own])
    for path in search.own:
        copy = Path(manifest).parent / "files" / path.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(search.files[path])
    layer = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    record = {
        "main": str(main.relative_to(top)),
        "contents": sorted(digest(text) for text in [*search.files.values(), *layer]),
        "own": {str(path.relative_to(top)): digest(search.files[path]) for path in search.own},
        "imports": sorted(search.imports),
        "packages": search.packages,
        "python": sys.version,
    }
    Path(manifest).write_text(json.dumps(record, sort_keys=True))
    return 0
