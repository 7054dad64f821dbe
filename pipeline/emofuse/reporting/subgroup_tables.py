"""Scores by subgroup as a table, as CSV and in the lines that end a run."""

from emofuse.evaluation.statistics import Test
from emofuse.evaluation.subgroups import CORPUS, Subgroup
from emofuse.reporting.verdict import caution, test_cells
from emofuse.tabular import printable
from emofuse.tasks.metrics import Metric

FIELDS = (*Subgroup._fields[:-1], "gap", "gap_low", "gap_high", "p", "note")
NO_INTERVAL = "no interval: one speaker or group"
NAMED_GAPS = 5


def record(subgroup: Subgroup) -> list[object]:
    """A line of subgroups.csv, under FIELDS."""
    *cells, gap = subgroup
    return [*cells, *(gap or [None] * len(Test._fields)), NO_INTERVAL if subgroup.low is None else ""]


def table(subgroups: list[Subgroup], form: Metric) -> tuple[list[str], list[list[str]]]:
    header = ["column", "value", "clips", "groups", form.title, "95% interval", "against", "gap", "its interval", "p"]
    return header, [
        [
            own.column,
            own.value,
            f"{own.clips:,}",
            f"{own.groups:,}",
            form.shown(own.score),
            NO_INTERVAL if own.low is None else form.span(own.low, own.high),
            own.against,
            *(test_cells(own.gap, form) if own.gap else [""] * 3),
        ]
        for own in subgroups
    ]


def closing_lines(subgroups: list[Subgroup], form: Metric) -> list[str]:
    """Each corpus's score, and the gaps that are beyond chance."""
    lines = [
        f"On {own.value} ({own.clips:,} clips), {form.title} is {form.shown(own.score)} "
        f"({NO_INTERVAL if own.low is None else f'95% interval {form.span(own.low, own.high)}'})."
        for own in subgroups
        if own.column == CORPUS
    ]
    real = [_gap_line(own, own.gap, form) for own in subgroups if own.gap and own.gap.significant]
    lines += real[:NAMED_GAPS]
    if len(real) > NAMED_GAPS:
        lines.append(f"Further gaps beyond chance: {len(real) - NAMED_GAPS:,}.")
    return [printable(line) for line in lines]


def _gap_line(subgroup: Subgroup, test: Test, form: Metric) -> str:
    gap, interval, p = test_cells(test, form)
    caveats = ["each clip counts as a speaker of its own"] * (subgroup.groups == subgroup.clips)
    return (
        f"By {subgroup.column}, the score is {'better' if form.sign * test.gain > 0 else 'worse'} for {subgroup.value} "
        f"than for {subgroup.against}: {gap} {'points of' if form.proportion else 'in'} {form.title} "
        f"(95% interval {interval}; p {p}).{caution(caveats)}"
    )
