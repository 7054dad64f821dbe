"""What a computed value depends on besides its input: our code, and the libraries under it."""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from emofuse.files import fingerprint

PACKAGE = Path(__file__).parent
# These modules compute no cached value, and settings enter keys by value.
NEUTRAL = {"errors", "files", "parallel", "progress", "project", "provenance", "settings", "extractors.registry"}
IMPORT = re.compile(r"^\s*from emofuse\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def code_version(*modules: str, imports: bool = True) -> str:
    """Hash modules, such as `prepare.frames`, with all the emofuse modules that they import."""
    texts: dict[str, str] = {}
    pending = list(modules)
    while pending:
        module = pending.pop()
        path = PACKAGE / f"{module.replace('.', '/')}.py"
        if module in texts or module in NEUTRAL or module.startswith("settings.") or not path.is_file():
            continue
        texts[module] = path.read_text("utf-8")
        for parent, names in IMPORT.findall(texts[module] if imports else ""):
            pending += [parent, *(f"{parent}.{name}".lstrip(".") for name in re.findall(r"\w+", names))]
    return fingerprint(texts)


@cache
def library_versions(*names: str) -> dict[str, str]:
    """Versions without their build tag, so that CPU and CUDA builds of one torch agree."""
    return {name: metadata.version(name).partition("+")[0] for name in names}
