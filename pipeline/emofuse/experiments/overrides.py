"""Params as `dvc exp run -S` takes them, which is in Hydra's grammar for overrides."""

import json
import re
import shlex
from typing import Any

from emofuse.experiments.scratch import parse_value
from emofuse.settings import Settings

OPEN_SECTIONS = ("extractors", "corpus.columns")  # DVC adds a new key only after ++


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
    plain = {name: value for name, value in changes.items() if not name.startswith("corpus.labels")}
    if plain != changes:
        plain["corpus.labels"] = json.dumps(settings.corpus.labels, ensure_ascii=False)
    words = ["dvc exp run --temp"]
    for name, value in plain.items():
        words += ["-S", shlex.quote(f"{'++' * name.startswith(OPEN_SECTIONS)}{name}={written(value)}")]
    return " ".join(words)
