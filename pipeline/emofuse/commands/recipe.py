"""`emofuse recipe NAME`: set params.yaml, keeping its comments and what it says of the corpus."""

import io
from argparse import Namespace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.error import YAMLError

from emofuse import settings
from emofuse.errors import UserError, suggest
from emofuse.files import write_text
from emofuse.progress import say
from emofuse.project import Project
from emofuse.recipes import KEPT, RECIPES


def run(arguments: Namespace) -> None:
    if arguments.name not in RECIPES:
        raise UserError(f"'{arguments.name}' is not a recipe. {suggest(arguments.name, RECIPES)}")
    changes = apply(Project.find().params, arguments.name)
    say("\n".join([*changes, f"params.yaml is set to the {arguments.name} recipe. Run `dvc repro`."]))


def apply(path: Path, name: str, kept: tuple[str, ...] = KEPT) -> list[str]:
    yaml = YAML()
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    try:
        document = yaml.load(path) or {}
    except FileNotFoundError, YAMLError:
        settings.load(path)  # says what is wrong
        raise
    wanted = settings.Settings().changed(RECIPES[name]).model_dump(mode="json")
    changes: list[str] = []

    def merge(section: Any, values: dict[str, Any], prefix: str) -> None:
        for key, value in values.items():
            if key in section and (prefix + key in set(kept) - RECIPES[name].keys() or section[key] == value):
                continue
            if value and isinstance(value, dict) and isinstance(section.get(key), dict):
                merge(section[key], value, f"{prefix}{key}.")
                continue
            changes.append(f"{prefix}{key}: {section.get(key)} -> {value}")
            section[key] = CommentedSeq(value) if isinstance(value, list) else value
            if isinstance(value, list):
                section[key].fa.set_flow_style()

    merge(document, wanted, "")
    text = io.StringIO()
    yaml.dump(document, text)
    write_text(path, text.getvalue())
    return changes
