"""The corpus and the params of a run, as the page names them."""

from pathlib import Path
from typing import Any

from emofuse.corpus.clips import Row
from emofuse.settings import MODALITIES, Settings

MAIN = (*MODALITIES, "task", "metric", "fusion", "attention", "seeds", "context")


def corpus_name(settings: Settings, rows: list[Row]) -> str:
    return ", ".join(dict.fromkeys(row.corpus for row in rows)) or _shown(settings.data)


def params(settings: Settings) -> dict[str, str]:
    """The main params, and every other that differs from its default."""
    chosen, defaults = (_dotted(own.model_dump(mode="json")) for own in (settings, Settings()))
    main = MAIN if any(name.startswith("corpora.") for name in chosen) else ("data", "layout", *MAIN)
    changed = [name for name, value in chosen.items() if (value != defaults[name] if name in defaults else value)]
    return {name: _shown(chosen[name]) for name in (*main, *changed)}


def _dotted(section: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in section.items():
        values |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return values


def _shown(value: object) -> str:
    """An absolute path gives only its last part, since the page is made to be passed on."""
    if isinstance(value, list):
        return ", ".join(map(_shown, value)) or "none"
    if isinstance(value, str):
        return Path(value).name if Path(value).is_absolute() else value
    return str(value).lower()
