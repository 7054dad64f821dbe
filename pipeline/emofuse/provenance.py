"""What a computed value depends on besides its input: our code, and the libraries under it.

Imports are followed to the definitions that are used. A module that imports others by a computed name declares them,
as in `ALSO_USES = ("models.fusions",)`. One that reads `__file__` is taken to use the data files beside and below it.
"""

import contextlib
import hashlib
import os
from functools import cache
from importlib import metadata
from pathlib import Path

from emofuse import outline, packages
from emofuse.errors import UserError
from emofuse.files import file_digest, fingerprint, read_json, write_json
from emofuse.outline import ON_IMPORT, Outline

PACKAGE = Path(__file__).parent
# These compute no cached value. Settings, and the registry's descriptions of extractors, enter keys by value.
NEUTRAL = (
    "errors",
    "files",
    "hub",
    "outline",
    "packages",
    "parallel",
    "progress",
    "project",
    "provenance",
    "settings",
    "extractors.registry",
)
EMPTY: Outline = {"definitions": {}, "aliases": {}, "exports": []}


@cache
def code_version(*modules: str, imports: bool = True, without: tuple[str, ...] = ()) -> str:
    """Hash modules or whole packages, such as `prepare.frames`, with the definitions that they use from others."""
    return fingerprint(code_used(*modules, imports=imports, without=without))


def code_used(*modules: str, imports: bool = True, without: tuple[str, ...] = ()) -> dict[str, str]:
    """A digest for each definition, as `module:name`, and for each data file. `without` is not entered."""
    search = _Search((*NEUTRAL, *without))
    for module in modules:
        name = f"emofuse.{module}".removesuffix(".__init__")
        if not search.exists(name):
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)
        search.use_whole(name)
    own = tuple(f"emofuse.{module}:" for module in modules)
    return {name: digest for name, digest in search.found.items() if digest and (imports or name.startswith(own))}


@cache
def library_versions(*names: str) -> dict[str, str]:
    """Versions without their build tag, so that CPU and CUDA builds of one torch agree."""
    return {name: packages.VERSIONS.get(name) or metadata.version(name).partition("+")[0] for name in names}


class _Search:
    def __init__(self, skipped: tuple[str, ...]) -> None:
        self.skipped = tuple(f"emofuse.{module}." for module in skipped)
        self.found: dict[str, str] = {}
        self.seen: set[tuple[str, frozenset[str] | None]] = set()
        self.loaded: set[str] = set()
        self.children = cache(_children)
        self.outline = cache(lambda module: EMPTY if f"{module}.".startswith(self.skipped) else _outline(module))

    def exists(self, module: str) -> bool:
        parent, _, name = module.rpartition(".")
        return not parent or name in self.children(parent)

    def use(self, name: str, attributes: frozenset[str] | None = None) -> None:
        """Follow a dotted name. A class that only annotates counts if one of `attributes` is a method of it."""
        if (name, attributes) in self.seen or name.partition(".")[0] != "emofuse":
            return
        self.seen.add((name, attributes))
        module, *parts = name.split(".")
        for position, part in enumerate(parts):
            known = self.outline(module)
            for target in known["aliases"].get(part, []):
                self.use(".".join([target, *parts[position + 1 :]]), attributes)
            definition = known["definitions"].get(part)
            if definition and (attributes is None or attributes.intersection(definition["methods"])):
                self.define(module, part)
            if part == "__path__":
                self.use_whole(module)
            elif part == "__file__":
                self.use_data(_path(module) if _path(module).is_dir() else _path(module).parent)
            if not self.exists(module := f"{module}.{part}"):
                return
        if attributes is None and parts:
            self.use_whole(module)

    def use_whole(self, module: str) -> None:
        if _path(module).is_dir():
            self.use_data(_path(module))
            for path in sorted(_path(module).iterdir()):
                if path.stem.isidentifier() and path.stem not in ("__init__", "__pycache__"):
                    self.use(f"{module}.{path.stem}")
        for name in self.outline(module)["definitions"]:
            self.define(module, name)
        for name in self.outline(module)["exports"]:
            self.use(name)

    def use_data(self, folder: Path) -> None:
        for path in folder.rglob("*") if folder != PACKAGE else ():
            name = path.relative_to(PACKAGE).as_posix()
            is_data = path.suffix not in (".py", ".pyc") and "__pycache__" not in name and "/." not in name
            if is_data and path.is_file() and not name.endswith("~"):
                self.found[name] = file_digest(path)

    def define(self, module: str, name: str) -> None:
        if (key := f"{module}:{name}") in self.found:
            return
        self.found[key] = ""
        self.load(module)
        if definition := self.outline(module)["definitions"].get(name):
            self.found[key] = definition["digest"]
            for imported in definition["imports"]:
                self.load(imported)
            for used in definition["uses"]:
                self.use(used)
            for kind in definition["types"]:
                self.use(kind, frozenset(definition["attributes"]))

    def load(self, name: str) -> None:
        """Importing a module runs its top-level statements, and those of the packages above it."""
        while "." in name and name not in self.loaded:
            self.loaded.add(name)
            if self.exists(name):
                self.define(name, ON_IMPORT)
            name = name.rpartition(".")[0]


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:])


def _children(module: str) -> set[str]:
    """The modules and packages in a package."""
    try:
        return {e.name.removesuffix(".py") for e in os.scandir(_path(module)) if e.name.endswith(".py") or e.is_dir()}
    except FileNotFoundError, NotADirectoryError:
        return set()


def _outline(module: str) -> Outline:
    path, package = _path(module) / "__init__.py", module
    if not path.is_file():
        path, package = _path(module).with_suffix(".py"), module.rpartition(".")[0]
    if module == "emofuse" or not path.is_file():
        return EMPTY
    return _parsed(path, path.read_bytes(), module, package)


@cache
def _parsed(path: Path, source: bytes, module: str, package: str) -> Outline:
    """Parsing is slow, so each outline is also kept beside its module's bytecode."""
    saved = path.parent / "__pycache__" / f"{path.stem}.outline.json"
    version = fingerprint(module, _parser_version(), hashlib.sha256(source).hexdigest())
    with contextlib.suppress(OSError, ValueError, KeyError):
        return read_json(saved)[version]
    try:
        parsed = outline.outline(source, module, package)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None
    with contextlib.suppress(OSError):
        write_json(saved, {version: parsed})
    return parsed


@cache
def _parser_version() -> str:
    return file_digest(outline.__file__)
