"""Running stages aside, with other params, leaving the workspace as it is."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emofuse.cache.store import Store
from emofuse.errors import UserError
from emofuse.project import Project


@contextmanager
def scratch(project: Project) -> Iterator[Project]:
    """A workspace in the store's folder, where there is room for features, and pruning clears up after a kill."""
    folder = Store(project.store).folder("scratch", uuid.uuid4().hex)
    folder.mkdir(parents=True)
    try:
        yield Project(folder, project.root)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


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
