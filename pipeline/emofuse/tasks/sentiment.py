"""The metrics of CMU-MOSI and MOSEI, as the MMSA toolkit defines them."""

import numpy as np

from emofuse.tasks import classes

LIMIT = 3


def fits(targets: np.ndarray) -> bool:
    """Whether these look like sentiment scores: one target, on both sides of zero, from -3 to 3."""
    return targets.shape[1] == 1 and bool(-LIMIT <= targets.min() < 0 < targets.max() <= LIMIT)


def counts(targets: np.ndarray, predictions: np.ndarray) -> list[np.ndarray]:
    """Each clip's part in two tallies of two classes, and whether it is right on the scale of seven."""

    def binary(truth: np.ndarray, answers: np.ndarray, counted: np.ndarray | bool) -> list[np.ndarray]:
        cells = (~truth & ~answers, truth & answers, ~truth, truth, ~answers, answers)
        return [cell & counted for cell in cells]

    seven = np.equal(*np.clip([targets, predictions], -LIMIT, LIMIT).round())
    return [*binary(targets > 0, predictions > 0, targets != 0), *binary(targets >= 0, predictions >= 0, True), seven]


def metrics(sums: np.ndarray) -> dict[str, np.ndarray]:
    """`acc2` and `f1` leave the neutral clips out. With `_has0`, they count as positive."""
    scores = {}
    for suffix, first in (("", 0), ("_has0", 6)):
        own = classes.by_class(sums[..., first : first + 6].reshape(*sums.shape[:-1], 3, 2))
        scores[f"acc2{suffix}"] = classes.average(own["recall"], own["clips"])
        scores[f"f1{suffix}"] = classes.average(own["f1"], own["clips"])
    return scores | {"acc7": sums[..., -1] / np.maximum(own["clips"].sum(-1), 1)}
