"""Params as `dvc exp run -S` takes them, which is in Hydra's grammar for overrides."""

import json
import re
import shlex
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from emofuse.experiments.scratch import parse_value
from emofuse.settings import Settings

OPEN_SECTIONS = ("extractors", "corpus.columns", "corpora")  # DVC adds a new key only after ++
LABEL_MAP = re.compile(r"(corpus|corpora\.[^.]+)\.labels")


def written(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{written(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    if re.fullmatch(r"[\w./-]+", value, re.ASCII) and parse_value(value) == value:
        return value
    # Inside quotes, backslashes are special only before a quote.
    return '"' + re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + ('\\"' if found[2] else ""), value) + '"'


def command(changes: dict[str, Any], settings: Settings) -> str:
    """`settings` has the changes made. A key can't be quoted, so the label map is given whole, as JSON."""
    plain = {}
    for name, value in changes.items():
        if labels := LABEL_MAP.match(name):
            name, value = labels[0], json.dumps(flattened(settings.model_dump())[labels[0]], ensure_ascii=False)
        plain[name] = value
    words = ["dvc exp run --temp"]
    for name, value in plain.items():
        words += ["-S", shlex.quote(f"{'++' * name.startswith(OPEN_SECTIONS)}{name}={written(value)}")]
    return " ".join(words)


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted name. A label map stays whole."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        nested = isinstance(value, dict) and name != "labels"
        flat |= flattened(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat


def stated(settings: Settings, changes: Iterable[str] = (), within: Collection[str] = ()) -> list[str]:
    """For a caption: every param that is not at its default or that `changes` names.

    `within` limits the former to some sections. A corpus goes by its folder's name, without the path.
    """
    values = flattened(settings.model_dump(mode="json"))
    given = {*changes, *flattened(settings.model_dump(include=set(within) or None, exclude_defaults=True))}
    return [
        f"{name}={written(Path(value).name if name.split('.')[-1] == 'data' else value)}"
        for name, value in values.items()
        if name in given
    ]
