"""Scores by a column of the manifest, such as gender or age, and the gaps between them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from emofuse.corpus.clips import UNKNOWN, Row, canonical
from emofuse.errors import UserError, suggest
from emofuse.evaluation import skew, statistics
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.evaluation.statistics import Estimate, Metric, Tallies, Test

AUTO = "auto"
CORPUS = "corpus"
CLIP_FIELDS = ("speaker", "dialogue", "fold")  # used only where they are asked for
FEW_VALUES = 12
FEW_NUMBERS = 5  # a numeric column with more values is cut into ranges
RANGES = 3

Partition = dict[str, np.ndarray]  # each value's clips, as places among the scored ones


class Subgroup(NamedTuple):
    """`gap` is this score less that of the subgroup `against`. The subgroup that the others are set against has none.

    `groups` counts the speakers or other groups that the intervals rest on. A single one gives no interval.
    """

    column: str
    value: str
    clips: int
    groups: int
    score: float
    low: float | None
    high: float | None
    against: str = ""
    gap: Test | None = None


class Sample(NamedTuple):
    """A subgroup's tallies, and the sorted numbers of the groups that they belong to."""

    tallies: Tallies
    groups: np.ndarray


def score(model: Evaluation, columns: Mapping[str, Sequence[str]], by: Sequence[str] = (AUTO,)) -> list[Subgroup]:
    """The chosen metric in each subgroup. `columns` have a cell for each of `model.labels.all_rows`."""
    return score_all({"": model}, columns, by)[""]


def score_all(
    models: Mapping[str, Evaluation], columns: Mapping[str, Sequence[str]], by: Sequence[str] = (AUTO,)
) -> dict[str, list[Subgroup]]:
    """For models that share their labels. Holm's correction counts each model's gaps, over all columns."""
    labels = next(iter(models.values())).labels
    partitions = choose(labels, columns, by)
    groups = {name: labels.groups if name == CORPUS else _groups(labels, parts) for name, parts in partitions.items()}
    return {name: _score(model, partitions, groups) for name, model in models.items()}


def choose(labels: Labels, columns: Mapping[str, Sequence[str]], by: Sequence[str]) -> dict[str, Partition]:
    """The columns that `by` names, `corpus`, and for `auto` every other that has a few subgroups."""
    asked = [field for field in CLIP_FIELDS if field in map(canonical, by)]
    columns = {**columns, **{field: [getattr(row, field) for row in labels.all_rows] for field in asked}}
    titles = {canonical(title): title for title in columns}
    for name in by:
        if name != AUTO and canonical(name) not in titles:
            raise UserError(f"Can't give scores by '{name}' (report.by). {suggest(name, [*columns, *CLIP_FIELDS])}")
    named, chosen = {CORPUS, *(titles.get(canonical(name)) for name in by)}, {}
    for title, all_cells in columns.items():
        cells = [all_cells[position] for position in labels.positions]
        parts = partition(cells, numeric=title not in (CORPUS, *CLIP_FIELDS))
        if parts and (title in named or (AUTO in by and _is_informative(cells, parts, labels.rows))):
            chosen[title] = parts
    return chosen


def partition(cells: Sequence[str], numeric: bool = True) -> Partition:
    """Spellings that differ in case or spacing are one value. An empty cell is in no subgroup."""
    spellings = {cell: canonical(cell) for cell in dict.fromkeys(cells)}
    numbers = _numbers(spellings) if numeric else {}
    if numbers:
        return _ranges(np.array([numbers.get(cell, np.nan) for cell in cells]))
    places: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        places.setdefault(spellings[cell], []).append(place)
    return {cells[own[0]].strip(): np.array(own) for value, own in sorted(places.items()) if value}


def _numbers(spellings: dict[str, str]) -> dict[str, float]:
    """Nothing, unless every cell is a number or a mark for a missing one."""
    try:
        return {cell: float(plain) for cell, plain in spellings.items() if plain and plain not in UNKNOWN}
    except ValueError:
        return {}


def _ranges(numbers: np.ndarray) -> Partition:
    """Ranges with about as many clips each, named by the least and greatest number in them."""
    known = np.isfinite(numbers)
    tops = np.unique(numbers[known])
    if len(tops) > FEW_NUMBERS:
        cuts = np.quantile(numbers[known], np.arange(1, RANGES) / RANGES, method="inverted_cdf")
        tops = np.unique(np.minimum(cuts, tops[-2]))
    ranges = np.searchsorted(tops, numbers)
    parts = (np.flatnonzero(known & (ranges == number)) for number in np.unique(ranges[known]))
    return {
        " to ".join(dict.fromkeys(f"{end:.10g}" for end in (numbers[own].min(), numbers[own].max()))): own
        for own in parts
    }


def _is_informative(cells: list[str], parts: Partition, rows: list[Row]) -> bool:
    """Not a serial number, and not a column that the label fixes, as an emotion fixes its sentiment."""
    pairs = [(rows[place].label, value) for value, places in parts.items() for place in places]
    distinct_labels = len({label for label, _ in pairs})
    follows_label = len(set(pairs)) == distinct_labels <= len(pairs) / 2
    return 2 <= len(parts) <= FEW_VALUES and len(set(cells)) < len(cells) and not follows_label


def _groups(labels: Labels, parts: Partition) -> np.ndarray:
    """The corpus's groups. But where those are dialogues that share speakers, a speakers' trait counts speakers."""
    speakers = [row.named_speaker for row in labels.rows]
    count = len(set(speakers) - {""})
    memberships = {(speaker, group) for speaker, group in zip(speakers, labels.groups.tolist(), strict=True) if speaker}
    traits = [{speakers[place] for place in places} - {""} for places in parts.values()]
    if len(memberships) == count or sum(map(len, traits)) > len(set().union(*traits)):
        return labels.groups
    numbers = np.unique(speakers, return_inverse=True)[1]
    return np.where(np.array(speakers) == "", count + 1 + labels.groups, numbers)


def _score(model: Evaluation, partitions: dict[str, Partition], groups: dict[str, np.ndarray]) -> list[Subgroup]:
    labels, proportion = model.labels, model.labels.form.proportion
    subgroups: list[Subgroup] = []
    gaps: dict[int, Estimate] = {}
    for column, parts in partitions.items():
        samples = {
            value: Sample(
                Tallies.of(labels.task, labels.targets[places], model.decisions[places], groups[column][places]),
                np.unique(groups[column][places]),
            )
            for value, places in parts.items()
        }
        # Chosen by size and never by score, which would bias the gaps.
        largest = max(parts, key=lambda value: (len(samples[value].groups), len(parts[value])))
        for value, sample in samples.items():
            if value != largest:
                gaps[len(subgroups)] = gap(labels.measure, sample, samples[largest], proportion)
            own, against = float(labels.measure(sample.tallies.total)), "" if value == largest else largest
            low, high = skew.widened(labels.form, own, statistics.interval(labels.measure, sample.tallies, proportion))
            subgroups.append(Subgroup(column, value, len(parts[value]), len(sample.groups), own, low, high, against))
    testable = {place: estimate for place, estimate in gaps.items() if np.isfinite(estimate.error)}
    tests = dict(zip(testable, labels.tests(list(testable.values())), strict=True))
    for place, estimate in gaps.items():
        subgroups[place] = subgroups[place]._replace(gap=tests.get(place, Test(estimate.value)))
    return subgroups


def gap(metric: Metric, sample: Sample, other: Sample, proportion: bool) -> Estimate:
    """The difference of one system's scores on two sets of clips. Its error is infinite if either has one group.

    The jackknife leaves each group out of both sets at once. That gives Welch's error where they share no group, and
    the paired one where they share all. The degrees of freedom are the smaller side's, since Welch's are
    too many where that side has two or three groups.
    """
    value = float(metric(sample.tallies.total) - metric(other.tallies.total))
    if min(len(sample.groups), len(other.groups)) < 2:
        return Estimate(value, np.inf, 1)
    shifts, if_independent, one_more_clip = np.zeros(max(sample.groups[-1], other.groups[-1]) + 1), 0.0, 0.0
    for sign, (tallies, groups) in ((1, sample), (-1, other)):
        by_group, by_block = np.split(tallies.left_out(metric), [len(groups)])
        shifts[groups] += sign * (by_group - by_group.mean()) * (1 - 1 / len(groups)) ** 0.5
        if_independent += (len(by_block) - 1) * by_block.var()
        one_more_clip += proportion / float(tallies.sizes.sum()) ** 2
    variance = max(float(shifts @ shifts), if_independent) + one_more_clip
    return Estimate(value, variance**0.5, min(sample.tallies.freedom, other.tallies.freedom))
