"""How one label holds several classes or numbers, in the index and in predictions.csv."""

from collections.abc import Iterable, Mapping

from emofuse.settings.model import Task

SEPARATOR = ";"
NO_CLASS = "none"  # a clip that was labelled, and shows none of the classes
LONE_TARGET = "value"


def join_classes(classes: Iterable[str]) -> str:
    """As `anger;joy`."""
    return SEPARATOR.join(sorted(set(classes))) or NO_CLASS


def split_classes(label: str) -> list[str]:
    return [] if label == NO_CLASS else label.split(SEPARATOR)


def classes_of(label: str, task: Task) -> list[str]:
    """The classes that a clip shows. A regression has none."""
    if not label or task == "regression":
        return []
    return split_classes(label) if task == "multilabel" else [label]


def join_values(values: Mapping[str, float]) -> str:
    """As `valence=3;arousal=2.5`, or a bare number for a lone target."""
    numbers = {name: f"{value + 0:.10g}" for name, value in values.items()}
    return SEPARATOR.join(number if len(numbers) == 1 else f"{name}={number}" for name, number in numbers.items())


def split_values(label: str) -> dict[str, float]:
    pairs = (part.rpartition("=") for part in label.split(SEPARATOR))
    return {name or LONE_TARGET: float(number) for name, _, number in pairs}


def by_target(labels: Iterable[str]) -> dict[str, list[float]]:
    """Each target's values, in the labels that are not empty."""
    found: dict[str, list[float]] = {}
    for label in filter(None, labels):
        for name, value in split_values(label).items():
            found.setdefault(name, []).append(value)
    return found
