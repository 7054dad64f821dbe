"""Several annotators' labels of a clip. Each annotator has a column in the manifest, such as `annotator:mina`."""

from collections import Counter
from collections.abc import Iterable, Mapping

from emofuse.corpus.clips import Clip, Problem, canonical
from emofuse.corpus.tables import Table
from emofuse.tabular import unguard

PREFIX = "annotator:"
Votes = dict[str, str]  # the label of each annotator who gave one


def vote_places(table: Table) -> dict[str, int]:
    """The place of each annotator's column."""
    titles = [title for title in map(canonical, table.header) if title.startswith(PREFIX)]
    return {title.removeprefix(PREFIX).strip(): table.column(title) or 0 for title in titles}


def vote(cell: str) -> str:
    return canonical(unguard(cell.strip()))


def by_row(table: Table) -> dict[int, Votes]:
    """The votes of the rows that have any, by the row's number."""
    found: dict[int, Votes] = {}
    for name, place in vote_places(table).items():
        for (number, _), label in zip(table.rows, map(vote, table.cells(place)), strict=True):
            if label:
                found.setdefault(number, {})[name] = label
    return found


def majority(labels: Iterable[str]) -> str:
    """The label with the most votes. It is empty where two or more share the most."""
    (label, most), (_, second), *_ = [*Counter(labels).most_common(2), ("", 0), ("", 0)]
    return label if most > second else ""


def problems(table: Table, clips: Mapping[int, Clip]) -> list[Problem]:
    """Ties that nobody has settled, and labels that go against the majority."""
    found = []
    for number, votes in by_row(table).items():
        if number not in clips:
            continue
        clip, winner = clips[number], majority(votes.values())
        if not winner and not clip.label:
            given = ", ".join(f"{name}: {label}" for name, label in votes.items())
            found.append(Problem(clip.id, "label", f"the annotators tie, so it is unlabelled ('{given}')"))
        elif winner and canonical(clip.label) != winner:
            found.append(
                Problem(clip.id, "label", f"its label is '{clip.label}', but most annotators chose '{winner}'")
            )
    return found
