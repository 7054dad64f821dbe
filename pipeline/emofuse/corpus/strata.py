"""What folds spread evenly where a label is not one class."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence

from emofuse.corpus.clips import Clip, Row
from emofuse.corpus.targets import NO_CLASS, split_classes, split_values
from emofuse.settings.model import Task

BANDS = 3  # of equal size, into which a target is cut
MOST_TARGETS = 3  # whose bands are crossed


def stratified(clips: Sequence[Clip | Row], task: Task) -> Sequence[Clip | Row]:
    """Labelled clips with a stratum as their label. No split's or given fold's strata depend on another's labels."""
    if task == "classification":
        return clips
    sides = defaultdict(list)
    for clip in clips:
        sides[clip.split or clip.fold].append(clip.label)
    strata = {side: (_bands if task == "regression" else _rarest_class)(labels) for side, labels in sides.items()}
    return [Row.of(c, "", "", c.fold)._replace(label=strata[c.split or c.fold][c.label]) for c in clips]


def _bands(labels: list[str]) -> dict[str, str]:
    values = {label: list(split_values(label).values())[:MOST_TARGETS] for label in set(labels)}
    ordered = map(sorted, zip(*(values[label] for label in labels), strict=True))
    bands = [{value: _band(target, value) for value in set(target)} for target in ordered]
    return {label: str([band[v] for band, v in zip(bands, own, strict=True)]) for label, own in values.items()}


def _band(ordered: list[float], value: float) -> int:
    """By the value's middle rank, as most clips may share one value."""
    return BANDS * (bisect_left(ordered, value) + bisect_right(ordered, value)) // (2 * len(ordered))


def _rarest_class(labels: list[str]) -> dict[str, str]:
    counts = Counter(name for label in labels for name in split_classes(label))
    return {label: min(split_classes(label), key=counts.__getitem__, default=NO_CLASS) for label in set(labels)}
