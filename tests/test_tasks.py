"""Regression, several labels a clip, and the metric that a decision rule aims at."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from emofuse.corpus import splits
from emofuse.corpus.clips import Clip
from emofuse.corpus.targets import join_classes, join_values
from emofuse.errors import UserError
from emofuse.evaluation import skew, statistics
from emofuse.files import write_rows
from emofuse.settings import Settings
from emofuse.settings.corpus import SplitSettings
from emofuse.settings.model import fusion_names
from emofuse.tasks import Classification, Multilabel, Regression
from emofuse.tasks.metrics import METRICS
from emofuse.training.corpus import Corpus
from projects import cross_validate, evaluation, feature_corpus, labelled_clips, score, signal


def test_sentiment_metrics_follow_mmsas_definitions():
    random = np.random.default_rng(0)
    truth = (random.uniform(-3, 3, 400) * 2).round() / 2
    said = np.where(random.random(400) < 0.05, 0, truth + random.normal(0, 1, 400))
    task, signed = Regression.of(list(map(str, truth))), truth != 0
    assert task.score(truth[:, None], said[:, None]) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(truth, said),
            "corr": stats.pearsonr(truth, said)[0],
            "ccc": 2 * np.cov(truth, said, ddof=0)[0, 1] / (truth.var() + said.var() + (truth - said).mean() ** 2),
            "acc2": metrics.accuracy_score(truth[signed] > 0, said[signed] > 0),
            "f1": metrics.f1_score(truth[signed] > 0, said[signed] > 0, average="weighted"),
            "acc2_has0": metrics.accuracy_score(truth >= 0, said >= 0),
            "f1_has0": metrics.f1_score(truth >= 0, said >= 0, average="weighted"),
            "acc7": metrics.accuracy_score(truth.round(), said.clip(-3, 3).round()),
        }
    )
    assert task.score(truth[:, None], np.full((400, 1), 0.3))["corr"] == 0
    with pytest.raises(UserError, match="acc2"):
        Regression.of(["1", "4.5"]).metric("acc2")


def test_multilabel_metrics_equal_scikit_learns():
    truth, said = np.random.default_rng(0).random((2, 200, 4)) < [0.5, 0.3, 0.1, 0.05]
    task = Multilabel(tuple("abcd"))
    assert (task.targets(task.answers(truth)) == truth).all()
    expected = {f"{kind}_f1": metrics.f1_score(truth, said, average=kind) for kind in ("weighted", "macro", "micro")}
    assert task.score(truth.astype(float), said) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["mae", "corr"])
@pytest.mark.parametrize("groups", [2, 3, 4, 5, 10, 40])
def test_intervals_of_regression_metrics_cover_what_they_claim(groups, metric):
    task, random = Regression(("value",)), np.random.default_rng(groups)

    def simulate(count):
        members = np.repeat(np.arange(count), 20)
        truth = random.normal(size=len(members)) + random.normal(0, 0.5, count)[members]
        noise = random.normal(size=len(members)) * random.uniform(0.5, 1, count)[members]
        said = truth + noise + random.normal(0, 0.3, count)[members]
        return statistics.Tallies.of(task, truth[:, None], said[:, None], members)

    def measure(tallies):
        return task.metrics(tallies)[metric]

    true = measure(simulate(20_000).total)
    samples = (simulate(groups) for _ in range(600))
    intervals = [
        skew.widened(METRICS[metric], measure(s.total), statistics.interval(measure, s, False)) for s in samples
    ]
    assert np.mean([low <= true <= high for low, high in intervals]) >= 0.93


def two_targets(folder, task, count=240):
    """Each modality shows one of two targets, which are of very different scales."""
    random = np.random.default_rng(0)
    values = random.normal(size=(count, 2))
    labels = [
        join_values({"valence": 50 + 20 * a, "arousal": b / 100})
        if task == "regression"
        else join_classes(name for name, value in (("joy", a), ("fear", b - 0.5)) if value > 0)
        for a, b in values
    ]
    clips = [Clip(f"{n:04}", f"c{n % 2}", speaker=f"s{n % 12}") for n in range(count)]
    features = {
        (m, m): [random.normal(size=(3, 8)) + v for v in own]
        for m, own in zip(("video", "audio"), values.T, strict=True)
    }
    rows = [
        row._replace(label=label)
        for row, label in zip(splits.assign(clips, {}, SplitSettings(folds=2)), labels, strict=True)
    ]
    feature_corpus(folder, clips, features)
    write_rows(folder / "folds" / "labels.json", rows)
    return Corpus(folder, task)


@pytest.mark.parametrize(("task", "metric", "least"), [("regression", "ccc", 0.8), ("multilabel", "macro_f1", 0.75)])
@pytest.mark.parametrize("mechanism", ["mnn", *fusion_names()])
def test_every_mechanism_learns_every_task(tmp_path, task, metric, least, mechanism):
    corpus, params = two_targets(tmp_path, task), {"training.epochs": 15, "training.batch": 16}
    (rows,) = (
        cross_validate(corpus, "mnn", **params)
        if mechanism == "mnn"
        else cross_validate(corpus, fusion=mechanism, **params)
    )
    assert all(score(corpus, row, metric) > least for row in rows.values())


def test_intervals_around_predictions_cover_nine_in_ten(tmp_path):
    corpus = two_targets(tmp_path, "regression", 1200)
    (rows,) = cross_validate(corpus, seeds=3)
    assert evaluation(corpus, rows["fusion"]).details["coverage"] == pytest.approx(0.9, abs=0.03)


def test_the_decision_rule_aims_at_the_chosen_metric(tmp_path):
    clips = [replace(c, label="c0") if n % 7 > 1 else c for n, c in enumerate(labelled_clips(1200))]
    corpus = feature_corpus(tmp_path, clips, {("audio", "weak"): signal(clips, 0.7, 0)})
    found = {
        metric: evaluation(corpus, cross_validate(corpus, metric=metric)[0]["fusion"]).summary
        for metric in ("accuracy", "uar", "macro_f1")
    }
    assert found["uar"]["uar"] > found["accuracy"]["uar"] + 0.08
    assert found["accuracy"]["accuracy"] > found["uar"]["accuracy"] + 0.08
    assert found["macro_f1"]["macro_f1"] > found["accuracy"]["macro_f1"] + 0.03


def test_a_metric_of_another_task_is_refused():
    with pytest.raises(UserError, match="metric can't be 'uar' for regression"):
        Settings().changed({"task": "regression", "metric": "uar"})


@pytest.mark.parametrize(
    ("shares", "gains"), [([0.6, 0.2, 0.1, 0.05, 0.05], True), ([0.3, 0.25, 0.2, 0.15, 0.1], False)]
)
def test_weighted_f1_favours_rare_classes_only_where_they_are_rare(shares, gains):
    random, task = np.random.default_rng(0), Classification(tuple("abcde"))
    labels = random.choice(5, 40_000, p=shares)
    targets = np.eye(5)[labels]
    exact = task.activate(random.normal(targets) + np.log(shares))  # the true posterior
    answers = task.decide(exact, task.fit_rule(exact, targets, targets, "weighted_f1")).argmax(1)
    ours, likeliest = (metrics.f1_score(labels, own, average="weighted") for own in (answers, exact.argmax(1)))
    assert ours > likeliest + 0.01 if gains else ours == likeliest
