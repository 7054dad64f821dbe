"""The scores in words and in the table that ends a run."""

import numpy as np

from emofuse.evaluation.scores import Evaluation
from emofuse.evaluation.statistics import Test
from emofuse.settings import MODALITIES
from emofuse.settings.model import PLAIN
from emofuse.tabular import as_text
from emofuse.tasks.metrics import METRICS, Metric

Models = dict[str, Evaluation]
ROWS = ("fusion", "network", "late", "mnn", "video", "audio", "text", "bimodal", "svm", "majority")
ORDER = tuple(row + suffix for row in ROWS for suffix in ("", PLAIN))
FEW_GROUPS = 3


def test_cells(test: Test, form: Metric) -> list[str]:
    """The gain, its interval and p."""
    p = "none" if test.p is None else "<0.001" if test.p < 0.001 else f"{np.floor(1000 * test.p) / 1000:.3f}"
    return [form.shown(test.gain, True), form.span(test.low, test.high, True), p]


def by_seed(model: Evaluation) -> str:
    mean, spread, form = model.details["seed_mean"], model.details["seed_spread"], model.labels.form
    return form.shown(mean) + ("" if spread is None else f" ± {form.shown(spread)}")


def caution(caveats: list[str]) -> str:
    return f" Caution: {'; '.join(caveats)}." if caveats else ""


def _compared(subject: str, model: Evaluation, other: str, base: Evaluation) -> str:
    form, (test,) = model.labels.form, model.labels.tests([model.gain_over(base)])
    gain, interval, p = test_cells(test, form)
    figures = f"{gain} {'points of' if form.proportion else 'in'} {form.title}"
    figures += "" if test.p is None else f" (95% interval {interval}; p {p})"
    better = form.sign * test.gain
    if test.significant:
        return f"{subject} {'beats' if better > 0 else 'loses to'} {other}: {figures}."
    lead = "ahead of" if better > 0 else "behind" if better < 0 else "level with"
    return f"{subject} is {lead} {other}{', but this could be chance' * bool(better)}: {figures}."


def verdict(models: Models, caveats: list[str]) -> str:
    """Whether fusion beats the best single modality, and how surely."""
    fusion, single = models["fusion"], [name for name in models if name in MODALITIES]
    best = max(single, key=lambda name: fusion.labels.form.sign * models[name].score)
    if len(single) == 1:
        score = f"{fusion.labels.form.title} {fusion.labels.form.shown(fusion.score)}"
        return f"Only {best} is in use, so there is nothing to fuse: {score}.{caution(caveats)}"
    return _compared("Fusion", fusion, f"the best single modality, {best}", models[best]) + caution(caveats)


def explanation(models: Models, repeated: set[str]) -> list[str]:
    """What the network did, what `fusion` is made of, and its score without the clips that repeat a training clip."""
    fusion = models["fusion"]
    notes = fusion.predictions.notes
    tested = slice(max(len(notes["weights"]) - 1, 1))  # the last of several folds only makes the saved model
    share, folds = float(np.mean(notes["network_shares"][tested])), notes["weights"][tested]
    unused = [name for name in folds[0] if not any(weights.get(name) for weights in folds)]
    lines = [
        *_adaptation(models, tested),
        _compared("The network alone", models["network"], "late fusion", models["late"]),
        f"The network makes {share:.0%} of fusion's answer, and late fusion the rest."
        + f" On held-out clips, late fusion found nothing to add in: {', '.join(unused)}." * bool(unused),
    ]
    score, clips = without_repeats(fusion, repeated)
    if score is not None:
        form = fusion.labels.form
        lines.append(
            f"On the {clips:,} test clips that repeat no training clip, fusion's {form.title} is {form.shown(score)}."
        )
    return lines + _few_groups(fusion)


def _adaptation(models: Models, tested: slice) -> list[str]:
    if (plain := models.get(f"fusion{PLAIN}")) is None:
        return []
    notes = models["fusion"].predictions.notes
    line, adapts = _compared("Adapted, fusion", models["fusion"], "the plain model", plain), notes["adapts"][tested]
    if notes["adapt"] == "speaker" and not all(adapts):
        where = f"In {adapts.count(False)} of {len(adapts)} folds, nothing" if any(adapts) else "Nothing"
        line += f" {where} is taken out, since that did not pay on held-out training speakers."
    return [line]


def _few_groups(model: Evaluation) -> list[str]:
    """Student's t has a 95% point of 12.7 for two groups and 4.3 for three, against 2 for many."""
    groups, effective = len(model.tallies.sizes), round(model.tallies.freedom + 1)
    if groups < 2 or effective > FEW_GROUPS:
        return []
    source = "the test clips" if groups <= FEW_GROUPS else "most test clips"
    return [
        f"The intervals are wide because {source} come from only {groups if groups <= FEW_GROUPS else effective} "
        "speakers or groups, which say little about how others would score. More test speakers would narrow them."
    ]


def without_repeats(model: Evaluation, repeated: set[str]) -> tuple[float | None, int]:
    """The score on the other test clips, if there are both kinds, and their number."""
    fresh = np.flatnonzero([row.id not in repeated for row in model.labels.rows])
    return model.score_on(fresh) if 0 < len(fresh) < len(model.labels.rows) else None, len(fresh)


def score_table(models: Models) -> tuple[list[str], list[list[str]]]:
    """The chosen metric with its interval, and then the others."""
    labels = models["fusion"].labels
    others = [name for name in models["fusion"].summary if name != labels.metric and name in METRICS]
    rows = [
        [
            name,
            labels.form.shown(model.score),
            labels.form.span(*model.interval),
            *(METRICS[m].shown(model.summary[m]) for m in others),
        ]
        for name, model in models.items()
    ]
    return ["model", labels.form.title, "95% interval", *(METRICS[name].title for name in others)], rows


def closing_table(models: Models, synthetic: bool, caveats: list[str]) -> str:
    labels = models["fusion"].labels
    title = f"Scores{' in percent' * labels.form.proportion} on {len(labels.rows):,} {'synthetic ' * synthetic}clips"
    header, first, *others = as_text(*score_table(models)).splitlines()
    return "\n".join([title, header, first + f"  ({'; '.join(caveats)})" * bool(caveats), *others])
