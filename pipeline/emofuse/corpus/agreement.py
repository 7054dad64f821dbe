"""How far annotators agree beyond chance."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from emofuse.corpus.votes import Votes

HEADER = ("annotators", "measure", "clips", "unanimous %", "kappa")
MOST_FOR_PAIRS = 8  # annotators; 28 pairs


def kappas(clips: Sequence[Votes]) -> list[tuple[str, str, int, str, str]]:
    """Cohen's kappa for each pair, on the clips that both labelled, and Fleiss's for three annotators or more.

    Fleiss's needs the same number of labels on every clip, though not the same annotators: each number gets a row.
    """
    names = sorted({name for votes in clips for name in votes})
    groups = []
    for pair in combinations(names, 2) if len(names) <= MOST_FOR_PAIRS else ():
        shared = [[votes[name] for name in pair] for votes in clips if votes.keys() >= set(pair)]
        groups += [(" and ".join(pair), "Cohen", shared)] if shared else []
    for count in sorted({len(votes) for votes in clips} - {1}) if len(names) > 2 else ():
        groups.append((f"any {count}", "Fleiss", [list(votes.values()) for votes in clips if len(votes) == count]))
    return [
        (
            who,
            measure,
            len(labels),
            f"{100 * np.mean([len(set(own)) == 1 for own in labels]):.1f}",
            _kappa(measure, labels),
        )
        for who, measure, labels in groups
    ]


def _kappa(measure: str, labels: list[list[str]]) -> str:
    """With a single class, chance agreement is certain, and kappa is 0 / 0."""
    from statsmodels.stats import inter_rater

    if len(np.unique(labels)) == 1:
        return "undefined"
    if measure == "Fleiss":
        return f"{inter_rater.fleiss_kappa(inter_rater.aggregate_raters(labels)[0]):.3f}"
    with np.errstate(all="ignore"):  # the library also works out a variance, which may be 0 / 0
        return f"{inter_rater.cohens_kappa(inter_rater.to_table(labels)[0], return_results=False):.3f}"
