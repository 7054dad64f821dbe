"""The score promises, each against a case that would break it."""

from dataclasses import replace

import numpy as np
import pytest

from emofuse.cache.store import Store
from emofuse.corpus.clips import Clip
from emofuse.evaluation.scores import Labels
from emofuse.files import write_rows
from emofuse.models import probes, storage
from emofuse.models.data import ArrayFeatures, Dialogues
from emofuse.training import svm
from emofuse.training.corpus import Corpus
from emofuse.training.cross_validation import CrossValidation
from projects import cross_validate, feature_corpus, given_split, labelled_clips, score, signal

LONGER = {"training.epochs": 15}
VARIANTS = [{}, {"network.probes": False}, {"network.extractors": "best"}, {"context": "both"}]


def three(clips, strength=1.2):
    return {
        (modality, modality): signal(clips, strength, seed) for seed, modality in enumerate(("video", "audio", "text"))
    }


@pytest.mark.parametrize("params", VARIANTS)
def test_the_test_clips_of_a_given_split_choose_nothing(tmp_path, params):
    clips = [replace(clip, dialogue=f"d{n // 4}", turn=n) for n, clip in enumerate(given_split(93))]
    features = three(clips) | {("text", "other"): signal(clips, 1.2, 9)}
    other_clips = [replace(c, label="new", speaker="s0") if c.split == "test" else c for c in clips]
    other_features = {
        k: [9 * a + 5 if c.split == "test" else a for c, a in zip(clips, v, strict=True)] for k, v in features.items()
    }
    cross_validate(feature_corpus(tmp_path / "a", clips, features), **params)
    cross_validate(feature_corpus(tmp_path / "b", other_clips, other_features), **params)
    assert (tmp_path / "a" / "fusion.safetensors").read_bytes() == (tmp_path / "b" / "fusion.safetensors").read_bytes()


@pytest.mark.parametrize("params", VARIANTS)
def test_the_test_clips_of_a_fold_choose_nothing(tmp_path, params):
    clips = [replace(clip, dialogue=f"d{n // 3}", turn=n) for n, clip in enumerate(labelled_clips(108))]
    features = three(clips) | {("text", "other"): signal(clips, 1.2, 9)}
    first = feature_corpus(tmp_path / "a", clips, features)
    tested = first.folds[0].predict
    # One test speaker keeps their features, to show that the fold's model is the same.
    kept = [n for n in tested if clips[n].speaker == clips[tested[0]].speaker]
    changed = {
        k: [9 * a + 5 if n in tested and n not in kept else a for n, a in enumerate(v)] for k, v in features.items()
    }
    feature_corpus(tmp_path / "b", clips, changed)
    rows = [row._replace(label="c0") if n in tested else row for n, row in enumerate(first.rows)]
    write_rows(tmp_path / "b" / "folds" / "labels.json", rows)
    before, after = (cross_validate(corpus, seeds=2, **params)[0] for corpus in (first, Corpus(tmp_path / "b")))
    for row in ("fusion", "network", "late"):
        np.testing.assert_array_equal(before[row].values[:, kept], after[row].values[:, kept])
        assert not np.allclose(
            before[row].values[:, first.folds[1].predict], after[row].values[:, first.folds[1].predict]
        )


def test_each_seed_holds_out_other_whole_speakers(tmp_path):
    clips = labelled_clips(180, speakers=15)
    fold = feature_corpus(tmp_path, clips, three(clips)).folds[0]
    splits = fold.dev_splits(3)
    for train, dev in splits:
        assert sorted([*train, *dev]) == list(fold.pool) and set(fold.groups[train]).isdisjoint(fold.groups[dev])
    held = [clip for _, dev in splits for clip in dev]
    assert len(held) == len(set(held))


def test_rare_classes_broken_clips_and_unlabelled_clips(tmp_path):
    clips = labelled_clips(24, speakers=2)
    features = three(clips)
    clips[0].label, clips[1].label = "once", ""
    for arrays in features.values():
        arrays[2] = arrays[2][:0]
    corpus = feature_corpus(tmp_path, clips, features | {("text", "empty"): [np.zeros((0, 4))] * 24})
    for stage in ("fusion", "mnn"):
        for predictions in cross_validate(corpus, stage, seeds=3)[0].values():
            np.testing.assert_allclose(predictions.values.sum(2), 1, atol=1e-5)
    assert [row.id for row in Labels(corpus.rows, corpus.task).rows] == [clip.id for clip in clips if clip.label]


def test_the_same_seed_gives_the_same_numbers_and_each_probe_is_fitted_once(tmp_path, monkeypatch):
    clips = labelled_clips(54)
    corpus = feature_corpus(tmp_path, clips, three(clips))
    first = cross_validate(corpus, seeds=2)[0]["network"].values
    monkeypatch.setattr(probes, "fit", None)
    monkeypatch.setattr(probes.Probe, "transform", None)
    assert np.array_equal(first, cross_validate(corpus, seeds=2)[0]["network"].values)
    assert not np.array_equal(first[0], first[1])
    assert len(cross_validate(corpus, "unimodal")) == 3


@pytest.mark.parametrize("params", [LONGER, LONGER | {"network.probes": False}])
def test_fusion_beats_each_modality_and_shuffled_labels_fall_to_chance(tmp_path, params):
    clips = labelled_clips(360)
    features = three(clips)
    corpus = feature_corpus(tmp_path / "real", clips, features)
    best = max(score(corpus, rows["fusion"]) for rows in cross_validate(corpus, "unimodal", **params))
    assert all(score(corpus, row) > best + 0.05 for row in cross_validate(corpus, **params)[0].values())
    assert score(corpus, cross_validate(corpus, "mnn", **params)[0]["fusion"]) > best
    labels = np.random.default_rng(0).permutation([clip.label for clip in clips])
    shuffled = feature_corpus(
        tmp_path / "shuffled", [replace(c, label=str(y)) for c, y in zip(clips, labels, strict=True)], features
    )
    assert all(score(shuffled, row) < 0.41 for row in cross_validate(shuffled, **params)[0].values())


def test_a_useless_network_scores_as_one_and_fusion_falls_back_on_the_probes(tmp_path):
    clips = labelled_clips(180)
    corpus = feature_corpus(tmp_path, clips, three(clips, 2))
    for stage in ("fusion", "mnn"):
        (rows,) = cross_validate(corpus, stage, **{"training.learning_rate": 1e-9})
        assert score(corpus, rows["network"]) < 0.55 and score(corpus, rows["late"]) > 0.85
        np.testing.assert_allclose(rows["fusion"].values, rows["late" if stage == "fusion" else "network"].values)


def test_a_label_that_needs_both_modalities_is_learned_by_the_network_alone(tmp_path):
    random = np.random.default_rng(0)
    face, voice = random.integers(2, size=(2, 480))
    clips = [Clip(f"{n:04}", f"c{int(face[n] == voice[n])}", speaker=f"s{n % 12}") for n in range(480)]
    shown = {"video": face, "audio": voice}
    features = {(m, m): [random.normal(size=(2, 12)) + 1.5 * (np.arange(12) < 4) * v for v in shown[m]] for m in shown}
    corpus = feature_corpus(tmp_path, clips, features)
    (rows,) = cross_validate(corpus, **{"training.epochs": 50})
    assert score(corpus, rows["late"]) < 0.58 and score(corpus, rows["fusion"]) > 0.85


@pytest.mark.parametrize("stage", ["fusion", "mnn"])
def test_networks_know_the_order_of_time_steps(tmp_path, stage):
    clips, random = labelled_clips(240, classes=2), np.random.default_rng(0)
    rising = [np.linspace(-1, 1, random.integers(3, 20))[:, None] for _ in clips]
    steps = [
        (s if c.label == "c0" else s[::-1]) + random.normal(0, 0.5, (len(s), 6))
        for c, s in zip(clips, rising, strict=True)
    ]
    corpus = feature_corpus(tmp_path, clips, {("video", "order"): steps})
    (rows,) = cross_validate(corpus, stage, **LONGER)
    assert score(corpus, rows["late"]) < 0.6 and score(corpus, rows["fusion"]) > 0.9


def test_the_best_extractor_is_chosen_on_dev_clips(tmp_path):
    clips = given_split(180)
    strong, none = signal(clips, 3, 0), signal(clips, 0, 1)
    on_test, on_train = (
        [a if (c.split == "test") == side else b for c, a, b in zip(clips, strong, none, strict=True)]
        for side in (True, False)
    )
    corpus = feature_corpus(tmp_path, clips, {("text", "on_test"): on_test, ("text", "on_train"): on_train})
    (rows,) = cross_validate(corpus, **{"network.extractors": "best"})
    assert list(rows["fusion"].notes["weights"][0]) == ["on_train"]


@pytest.mark.parametrize("stage", ["fusion", "mnn"])
def test_past_only_context_never_reads_a_later_turn(tmp_path, stage):
    # Turn numbers run against the order of clips, with gaps.
    clips = [replace(clip, dialogue=f"d{n // 6}", turn=100 - 7 * (n % 6)) for n, clip in enumerate(given_split())]
    features = three(clips)
    changed = {key: [a + 3 * (n == 62) for n, a in enumerate(arrays)] for key, arrays in features.items()}
    corpora = [feature_corpus(tmp_path / str(n), clips, arrays) for n, arrays in enumerate((features, changed))]
    before, after = (cross_validate(corpus, stage, context="past")[0]["network"].values[0, 60:] for corpus in corpora)
    assert np.flatnonzero((before != after).any(1)).tolist() == [0, 1, 2]


def test_the_svm_learns(tmp_path):
    clips = labelled_clips(120)
    corpus = feature_corpus(tmp_path, clips, three(clips, 2))
    assert score(corpus, svm.run(CrossValidation(corpus, Store(tmp_path / "store")))) > 0.8


def test_centring_each_corpus_undoes_a_shift_between_them(tmp_path):
    clips = given_split(180)
    shift = 6 * np.eye(24)[0]
    arrays = [steps + shift * (clip.split == "test") for clip, steps in zip(clips, signal(clips, 3, 0), strict=True)]
    rows = feature_corpus(tmp_path, clips, {("audio", "voice"): arrays}).rows
    write_rows(tmp_path / "folds" / "labels.json", [row._replace(corpus=row.split) for row in rows])
    corpus = Corpus(tmp_path)
    plain, centred = (cross_validate(corpus, adapt=adapt)[0]["fusion"] for adapt in ("none", "corpus"))
    assert score(corpus, plain) < 0.6 and score(corpus, centred) > 0.9

    estimator, _ = storage.read(tmp_path / "fusion.json")
    features = estimator.transform({"voice": ArrayFeatures(arrays[120:], 24)}, centre=True)
    answers = estimator.predict(features, Dialogues([], []), np.arange(60)).predictions["fusion"]
    np.testing.assert_allclose(answers, centred.values[:, 120:], atol=0.01)
