"""The variants of an ablation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple, get_args

from emofuse.errors import UserError, suggest
from emofuse.experiments.overrides import written
from emofuse.experiments.scratch import parse_value
from emofuse.extractors import registry
from emofuse.extractors.locate import AT_HAND, availability
from emofuse.settings import MODALITIES, Modality, Settings
from emofuse.settings.model import Attention, fusion_names

PRESETS = ("fusion", "attention", "modalities", "extractors", "frames")
MOST_ROWS = 1000
Changes = dict[str, Any]
TITLES = {
    "fusion=concat": "Concatenation",
    "fusion=sum": "Sum",
    "fusion=average": "Average",
    "fusion=hadamard": "Hadamard product",
    "fusion=gated": "Gated fusion",
    "fusion=tfn": "Tensor fusion (TFN)",
    "fusion=lmf": "Low-rank fusion (LMF)",
    "fusion=mult": "Multimodal transformer (MulT)",
    "attention=both": "Attention both ways",
    "attention=forward": "Forward attention",
    "attention=reverse": "Reverse attention",
    "attention=none": "No attention",
}


class Choice(NamedTuple):
    """One value on one axis. `against` has the changes of the base that it is tested against."""

    name: str
    title: str
    changes: Changes
    against: Changes


@dataclass(frozen=True)
class Variant:
    name: str
    changes: Changes
    settings: Settings
    base: Settings
    title: str = ""  # its name in a paper


def expand(
    whats: list[str], base: Settings, modalities: Callable[[], list[Modality]], root: Path, only: list[str] | None
) -> list[Variant]:
    """Every combination of the axes, and the base too if it is not among them. All are validated before any work."""
    axes = [_axis(what, base, modalities, root, only) for what in whats]
    variants: list[Variant] = []
    for choices in product(*axes):
        changes = {name: value for choice in choices for name, value in choice.changes.items()}
        against = {name: value for choice in choices for name, value in choice.against.items()}
        name, title = " ".join(choice.name for choice in choices), ", ".join(choice.title for choice in choices)
        variants.append(Variant(name, changes, base.changed(changes), base.changed(against), title))
        if variants[-1].settings.task != base.task:
            raise UserError("Two tasks have no score in common. Give one with -S task=NAME.")
        registry.all_chosen(variants[-1].settings)
        if len(variants) > MOST_ROWS:
            raise UserError(f"The grid has more than {MOST_ROWS:,} rows. Give fewer values.")
    for variant in list(variants):
        if all(other.settings != variant.base for other in variants):
            changes = {m: list(variant.base.names(m)) for m in MODALITIES if variant.base.names(m) != base.names(m)}
            variants.append(Variant("as in params.yaml", changes, variant.base, variant.base, "Base settings"))
    return variants


def _axis(
    what: str, base: Settings, modalities: Callable[[], list[Modality]], root: Path, only: list[str] | None
) -> list[Choice]:
    if what == "modalities":
        has = modalities()
        subsets = [subset for size in range(len(has), 0, -1) for subset in combinations(has, size)]
        return [
            Choice("+".join(subset), " + ".join(subset).capitalize(), {m: [] for m in has if m not in subset}, {})
            for subset in subsets
        ]
    if what == "extractors":
        return _extractors(base, modalities(), root, only)
    presets = {
        "fusion": ("fusion", fusion_names()),
        "attention": ("attention", get_args(Attention)),
        "frames": ("frames.count", sorted({1, 5, 10, base.frames.count})),
    }
    if what in presets:
        name, values = presets[what]
    elif "=" in what:
        name, listed = what.split("=", 1)
        values = parse_value(f"[{listed}]")
    else:
        raise UserError(f"'{what}' is not an ablation. {suggest(what, PRESETS)} A grid is written PARAM=A,B,C.")
    if not values:
        raise UserError(f"{what} lists no values. Write PARAM=A,B,C.")
    return [Choice(f"{name}={written(value)}", _title(name, value), {name: value}, {}) for value in values]


def _title(name: str, value: Any) -> str:
    shown = (" + ".join(map(str, value)) or "none") if isinstance(value, list) else written(value).strip('"')
    return TITLES.get(f"{name}={shown}") or f"{re.sub('[._]', ' ', name).capitalize()}: {shown}"


def _extractors(base: Settings, has: list[Modality], root: Path, only: list[str] | None) -> list[Choice]:
    """Each extractor alone, as in AVaTER's Table 5, against the modality's present ones alone."""
    specs = registry.known(base)
    for name in set(only or ()) - specs.keys():
        raise UserError(f"'{name}' is not an extractor. {suggest(name, specs)}")
    ready = only or [
        name for name, spec in specs.items() if spec.fitted != "labels" and availability(spec, root) in AT_HAND
    ]
    choices: list[Choice] = []
    for modality in has:
        alone: Changes = {other: [] for other in MODALITIES if other != modality}
        lists = [(name,) for name in ready if specs[name].modality == modality]
        for names in dict.fromkeys([base.names(modality), *lists] if lists else []):
            name, title = f"{modality}: {'+'.join(names)}", _title(modality, list(names))
            choices.append(Choice(name, title, alone | {modality: list(names)}, alone))
    if not choices:
        raise UserError("None of those extractors reads a modality that is in use.")
    return choices
