"""An ablation's table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from emofuse.corpus.splits import TEST
from emofuse.evaluation.scores import Evaluation
from emofuse.evaluation.statistics import Test
from emofuse.experiments.variants import Variant
from emofuse.reporting import tables
from emofuse.reporting.verdict import by_seed
from emofuse.settings.model import PLAIN
from emofuse.training.predictions import Predictions


@dataclass
class Ranked:
    """`model` is the row that is compared, and `beside` has the variant's other rows. `plain` is its twin."""

    variant: Variant
    base: Variant
    model: Evaluation
    beside: dict[str, Evaluation]
    plain: Evaluation | None
    test: Test | None = None

    def record(self) -> dict[str, Any]:
        identity = {"setting": self.variant.name, "base": self.base.name, "clips": len(self.model.labels.rows)}
        beside = {name: row.score for name, row in self.beside.items()}
        plain = {"not_adapted": (self.plain or self.model).score}
        return identity | self.model.details | tables.against(self.test) | beside | plain


def _scored(model: Evaluation) -> list[object]:
    return [
        model.labels.task.outputs,
        model.labels.metric,
        [(row.id, row.label, row.group) for row in model.labels.rows],
    ]


def rank(variants: list[Variant], rows: list[dict[str, Evaluation]], compared: str) -> list[Ranked]:
    """In order of dev score. A variant that was scored on other test clips than its base gets no test."""
    bases = [next(n for n, other in enumerate(variants) if other.settings == variant.base) for variant in variants]
    others = [name for name in rows[0] if name != compared and not name.endswith(PLAIN)]
    ranked = [
        Ranked(variant, variants[base], own[compared], {name: own[name] for name in others}, own.get(compared + PLAIN))
        for variant, base, own in zip(variants, bases, rows, strict=True)
    ]
    pairs = [(one, ranked[base].model) for one, base in zip(ranked, bases, strict=True) if one is not ranked[base]]
    pairs = [(one, base) for one, base in pairs if _scored(one.model) == _scored(base)]
    tests = ranked[0].model.labels.tests([one.model.gain_over(base) for one, base in pairs])
    for (one, _), test in zip(pairs, tests, strict=True):
        one.test = test
    return sorted(ranked, key=lambda one: -one.model.labels.form.sign * (one.model.dev_score() or 0))


def choose_in_each_fold(ranked: list[Ranked]) -> tuple[Evaluation, list[str]] | None:
    """The score of "take the best variant", with the choices: each fold's dev clips choose for its test clips.

    The table's winner has a score that is too high, because one fold's dev clips are another's test clips.
    None unless all variants are cross-validated in the same folds.
    """
    labels = ranked[0].model.labels
    folds = np.array([row.roles.find(TEST) for row in labels.all_rows])
    alike = all(
        _scored(one.model) == _scored(ranked[0].model) and one.model.labels.all_rows == labels.all_rows
        for one in ranked
    )
    if not alike or len(ranked) < 2 or folds.max() < 1:
        return None
    (values, rules), names = np.zeros((2, *ranked[0].model.predictions.rules.shape)), []
    candidates = sorted(
        ranked, key=lambda one: (one.test is not None, one.variant.name)
    )  # so that no rank breaks a tie
    for fold in range(folds.max() + 1):
        best = max(candidates, key=lambda one: labels.form.sign * (one.model.dev_score(fold) or 0))
        values[folds == fold] = best.model.predictions.values[:, folds == fold].mean(0)
        rules[folds == fold] = best.model.predictions.rules[folds == fold]
        names.append(best.variant.title)
    return Evaluation(labels, Predictions.untrained(values[None], rules)), names


def table(ranked: list[Ranked]) -> tables.Grid:
    rows = [
        tables.Scored([one.variant.title], one.model, one.test, "base" if one.base is one.variant else "other clips")
        for one in ranked
    ]
    header, cells = tables.scores(["setting"], rows)
    form = ranked[0].model.labels.form
    if any(one.plain for one in ranked):
        header.append("Not adapted")
        cells = [[*own, form.shown((one.plain or one.model).score)] for one, own in zip(ranked, cells, strict=True)]
    return [*header, f"Dev {form.title}"], [
        [*own, form.shown(one.model.dev_score())] for one, own in zip(ranked, cells, strict=True)
    ]


def printed(ranked: list[Ranked]) -> tables.Grid:
    """The table by the settings' own names, with the seeds' spread and the variant's other rows."""
    header, cells = table(ranked)
    form = ranked[0].model.labels.form
    return [*header, "By seed", *ranked[0].beside], [
        [one.variant.name, *own[1:], by_seed(one.model), *(form.shown(row.score) for row in one.beside.values())]
        for one, own in zip(ranked, cells, strict=True)
    ]
