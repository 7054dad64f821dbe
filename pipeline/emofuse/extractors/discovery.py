"""Finding a project's own extractors. Their files are parsed, not imported, so no command waits for their libraries."""

import ast
import sys
from collections.abc import Container
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from emofuse.errors import UserError
from emofuse.extractors.spec import Spec
from emofuse.settings import MODALITIES, Modality

FOLDER = Path(__file__).parent
ATTRIBUTES = ("width", "licence", "model", "precisions", "encoder", "fitted", "layers", "side", "grid")


def own_extractors(built_in_modules: Container[str]) -> dict[str, Spec]:
    """Each `MODALITY/NAME.py` that is not ours and holds a subclass of one of our extractors is the extractor NAME."""
    found: dict[str, Spec] = {}
    for modality in MODALITIES:
        for path in sorted((FOLDER / modality).glob("[!._]*.py")):
            if f"extractors.{modality}.{path.stem}" not in built_in_modules and (spec := _read(path, modality)):
                if spec.name in found:
                    raise UserError(f"Two extractors are named '{spec.name}'. Rename {path}.")
                found[spec.name] = spec
    return found


def _read(path: Path, modality: Modality) -> Spec | None:
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}.") from None
    ours, packages = {"emofuse"}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.level or str(node.module).startswith("emofuse.extractors")):
            ours |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            packages.add(str(node.module).partition(".")[0])
        elif isinstance(node, ast.Import):
            packages |= {alias.name.partition(".")[0] for alias in node.names}
            ours |= {alias.asname for alias in node.names if alias.asname and alias.name.startswith("emofuse.")}
    subclasses = [
        node
        for node in tree.body
        if isinstance(node, ast.ClassDef) and any(ast.unparse(base).partition(".")[0] in ours for base in node.bases)
    ]
    if not subclasses:
        return None
    values: dict[str, Any] = {"width": 0, "licence": "the project's"} | _attributes(subclasses[-1], path)
    third_party = sorted(packages - sys.stdlib_module_names - {"emofuse"})
    libraries = tuple(name for package in third_party for name in _distributions(package))
    code = f"{path.stem}:{subclasses[-1].name}"
    return Spec(path.stem, modality, code, origin="hub" if "model" in values else "none", libraries=libraries, **values)


def _attributes(definition: ast.ClassDef, path: Path) -> dict[str, Any]:
    values = {}
    for node in definition.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            if name in ATTRIBUTES:
                try:
                    value = ast.literal_eval(node.value)
                except ValueError:
                    raise UserError(f"{path}, line {node.lineno}: write `{name}` as a plain value.") from None
                values[name] = tuple(value) if isinstance(value, list) else value
    return values


@cache
def _distributions(package: str) -> list[str]:
    """What pip calls a package. Most keep their name, and looking up the rest reads every installed one."""
    try:
        return [metadata.distribution(package).name]
    except metadata.PackageNotFoundError:
        return sorted(set(metadata.packages_distributions().get(package, [])))
