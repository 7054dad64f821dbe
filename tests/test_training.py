"""The score promises, each against a case that would break it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import Ridge

from emofuse.reporting.evaluation import Evaluation, Truth
from emofuse.settings import Settings
from emofuse.training import ridge, scores, svm
from emofuse.training.design import designs
from emofuse.training.runner import Runner
from projects import feature_corpus, given_split, labelled_clips, signal


def train(corpus, stage="fusion", **params):
    settings = Settings().changed({"seeds": 1, "training.epochs": 3} | params)
    return list(Runner(corpus).run(designs(stage, settings, corpus).values()))


def f1(corpus, outcome):
    return Evaluation(Truth(corpus.rows, corpus.classes), outcome.result).summary["weighted_f1"]


def three(clips, strength=1.2):
    return {
        (modality, modality): signal(clips, strength, seed) for seed, modality in enumerate(("video", "audio", "text"))
    }


@pytest.mark.parametrize(("rows", "width"), [(30, 50), (60, 8)])
def test_ridge_equals_scikit_learn_refitted_without_each_group(rows, width):
    random = np.random.default_rng(0)
    x = (random.normal(size=(rows, width)) / width**0.5).astype(np.float32)
    x -= x.mean(0)
    y, groups = np.eye(3, dtype=np.float32)[random.integers(3, size=rows)], random.integers(5, size=rows)
    fitted = ridge.fit(lambda positions: x[positions], y, groups)
    for place, penalty in enumerate(ridge.PENALTIES):
        np.testing.assert_allclose(fitted.weights[place], Ridge(penalty).fit(x, y).coef_.T, atol=2e-3)
        for out in (groups == group for group in range(5)):
            expected = Ridge(penalty).fit(x[~out], y[~out]).predict(x[out]) - y[~out].mean(0)
            np.testing.assert_allclose(fitted.held_out[place, out], expected, atol=2e-3)


def test_scores_equal_scikit_learns():
    truth, answers = np.random.default_rng(0).integers(4, size=(2, 200)) + np.array([[0], [1]])
    tallies = scores.tally(truth, answers, 6)
    assert scores.summary(tallies) == pytest.approx(
        {
            "weighted_f1": metrics.f1_score(truth, answers, average="weighted"),
            "macro_f1": metrics.f1_score(truth, answers, average="macro"),
            "accuracy": metrics.accuracy_score(truth, answers),
        }
    )
    expected = metrics.precision_recall_fscore_support(truth, answers, labels=range(6), zero_division=0)
    np.testing.assert_allclose(list(scores.by_class(tallies).values()), expected)


@pytest.mark.parametrize("params", [{}, {"network.probes": False}, {"network.extractors": "best"}, {"context": "both"}])
def test_test_rows_choose_nothing(tmp_path, params):
    clips = [replace(clip, dialogue=f"d{n // 4}", turn=n) for n, clip in enumerate(given_split(93))]
    features = three(clips) | {("text", "other"): signal(clips, 1.2, 9)}
    other_clips = [replace(c, label="new", speaker="s0") if c.split == "test" else c for c in clips]
    other_features = {
        k: [9 * a + 5 if c.split == "test" else a for c, a in zip(clips, v, strict=True)] for k, v in features.items()
    }
    (first,) = train(feature_corpus(tmp_path / "a", clips, features), **params)
    (second,) = train(feature_corpus(tmp_path / "b", other_clips, other_features), **params)
    np.testing.assert_equal(first.members[0].state, second.members[0].state)
    np.testing.assert_equal(*({name: vars(view.front) for name, view in o.views.items()} for o in (first, second)))


def test_rare_classes_broken_clips_and_unlabelled_clips(tmp_path):
    clips = labelled_clips(24, speakers=2)
    features = three(clips)
    clips[0].label, clips[1].label = "once", ""
    for arrays in features.values():
        arrays[2] = arrays[2][:0]
    corpus = feature_corpus(tmp_path, clips, features)
    for stage in ("fusion", "mnn"):
        np.testing.assert_allclose(train(corpus, stage)[0].result.probabilities.sum(2), 1, atol=1e-5)
    assert [row.id for row in Truth(corpus.rows, corpus.classes).rows] == [clip.id for clip in clips if clip.label]


def test_the_same_seed_gives_the_same_numbers_and_another_does_not(tmp_path):
    clips = labelled_clips(54)
    corpus = feature_corpus(tmp_path, clips, three(clips))
    one, two = (train(corpus, seeds=seeds)[0].result.probabilities for seeds in (1, 2))
    assert np.array_equal(one[0], two[0])
    assert not np.array_equal(two[0], two[1])


@pytest.mark.parametrize(
    "params", [{}, {"network.probes": False, "training.epochs": 25, "training.learning_rate": 0.005}]
)
def test_fusion_beats_each_modality_and_shuffled_labels_fall_to_chance(tmp_path, params):
    clips = labelled_clips(360)
    features = three(clips)
    corpus = feature_corpus(tmp_path / "real", clips, features)
    best = max(f1(corpus, outcome) for outcome in train(corpus, "unimodal", **params))
    assert f1(corpus, train(corpus, **params)[0]) > best + 0.05
    assert f1(corpus, train(corpus, "mnn", **params)[0]) > best
    labels = np.random.default_rng(0).permutation([clip.label for clip in clips])
    shuffled = feature_corpus(
        tmp_path / "shuffled", [replace(c, label=str(y)) for c, y in zip(clips, labels, strict=True)], features
    )
    assert f1(shuffled, train(shuffled, **params)[0]) < 0.41


def test_a_modality_of_noise_gets_no_trust(tmp_path):
    clips = labelled_clips(270)
    corpus = feature_corpus(
        tmp_path, clips, {("video", "noise"): signal(clips, 0, 1), ("audio", "real"): signal(clips, 2, 2)}
    )
    noise, real = train(corpus)[0].members[0].state["trust"][-1]
    assert noise < 0.15 * real


def test_a_modality_that_is_left_alone_is_trusted_as_in_a_model_of_its_own(tmp_path):
    clips = labelled_clips(270)
    audio = {("audio", "weak"): signal(clips, 1, 2)}
    both = feature_corpus(tmp_path / "both", clips, {("video", "strong"): signal(clips, 3, 1)} | audio)
    fused, alone = (train(c)[0].members[0].state for c in (both, feature_corpus(tmp_path / "one", clips, audio)))
    np.testing.assert_allclose(fused["trust"][0b10], [0, *alone["trust"][1]])
    np.testing.assert_allclose(fused["prior"][0b10], alone["prior"][1])


def test_the_best_extractor_is_chosen_on_dev_rows(tmp_path):
    clips = given_split(180)
    strong, none = signal(clips, 3, 0), signal(clips, 0, 1)
    on_test, on_train = (
        [a if (c.split == "test") == side else b for c, a, b in zip(clips, strong, none, strict=True)]
        for side in (True, False)
    )
    corpus = feature_corpus(tmp_path, clips, {("text", "on_test"): on_test, ("text", "on_train"): on_train})
    assert list(train(corpus, **{"network.extractors": "best"})[0].views) == ["on_train"]


@pytest.mark.parametrize("stage", ["fusion", "mnn"])
def test_past_only_context_never_reads_a_later_turn(tmp_path, stage):
    # Turn numbers run against the order of rows, with gaps.
    clips = [replace(clip, dialogue=f"d{n // 6}", turn=100 - 7 * (n % 6)) for n, clip in enumerate(given_split())]
    features = three(clips)
    changed = {key: [a + 3 * (n == 62) for n, a in enumerate(arrays)] for key, arrays in features.items()}
    corpora = [feature_corpus(tmp_path / str(n), clips, arrays) for n, arrays in enumerate((features, changed))]
    before, after = (train(corpus, stage, context="past")[0].result.probabilities[0, 60:] for corpus in corpora)
    assert np.flatnonzero((before != after).any(1)).tolist() == [0, 1, 2]


def test_the_svm_learns(tmp_path):
    clips = labelled_clips(120)
    corpus = feature_corpus(tmp_path, clips, three(clips, 2))
    assert scores.weighted_f1(corpus.labels, svm.run(corpus).probabilities[0]) > 0.8
