"""Running stages aside, with other params, leaving the workspace as it is."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emofuse.errors import UserError
from emofuse.project import Project


@contextmanager
def scratch(project: Project) -> Iterator[Project]:
    """A workspace in the store's folder, where there is room for features, and pruning clears up after a kill."""
    parent = project.store / "folders" / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Project(Path(folder), project.root)


def parse_value(text: str) -> Any:
    try:
        return YAML(typ="safe").load(text)
    except YAMLError:
        raise UserError(f"Can't read the value {text}. Check its brackets and quotes.") from None


def parse_changes(assignments: list[str]) -> dict[str, Any]:
    """Read `-S PARAM=VALUE` as DVC does."""
    for assignment in assignments:
        if "=" not in assignment:
            raise UserError(f"-S {assignment} needs a value: write -S PARAM=VALUE.")
    return {name.lstrip("+"): parse_value(value) for name, value in (a.split("=", 1) for a in assignments)}
