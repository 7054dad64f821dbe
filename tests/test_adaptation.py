"""Adapting to speakers, on synthetic scores and features."""

import csv
import io
import json

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import emofuse
import media
from emofuse.inference import speakers as grouping
from emofuse.models import diarisation, probes
from emofuse.models.adaptation import SpeakerOffsets
from emofuse.models.data import ArrayFeatures, Fold, Speaker, by_speaker
from emofuse.tasks import Classification, Regression
from projects import Workshop, command
from studies import FILES, PARAMS, feature_project

CLASSES = 6
TASK = Classification(tuple("abcdef"))


def people(seed, count, classes=CLASSES, clips=24, offset=1.0):
    """Two probes' scores, the targets, and each speaker's clips. A speaker shows `classes` of the classes."""
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.resize(random.permutation(CLASSES)[:classes], clips) for _ in range(count)])
    who, targets = np.repeat(np.arange(count), clips), np.eye(CLASSES)[labels]
    scores = 2 * (targets[:, None] - 1 / CLASSES) + random.normal(size=(len(who), 2, CLASSES))
    scores += offset * random.normal(size=(count, 2, CLASSES))[who]
    return scores, targets, by_speaker([f"s{n}" for n in who], range(len(who)), None)


def fitted(scores, targets, speakers, task=TASK):
    return SpeakerOffsets.fit(task, scores, np.ones(scores.shape[:2], bool), targets, speakers)


def gain(model, scores, targets, speakers):
    adapted = scores - model.estimate(scores, np.ones(scores.shape[:2], bool), speakers)
    before, after = (np.mean(own.sum(1).argmax(1) == targets.argmax(1)) for own in (scores, adapted))
    return after - before


@pytest.fixture(scope="module")
def model():
    return fitted(*people(0, 16))


def test_the_offset_of_a_usual_speaker_is_the_textbook_shrunken_mean(model):
    """With variances of 1 between and within speakers, the best linear predictor is n / (n + 1) of their mean."""
    scores, _, speakers = people(1, 10)
    found = model.estimate(scores, np.ones((240, 2), bool), speakers)[::24] / model.strength
    means = scores.reshape(10, 24, 2, -1).mean(1) - people(0, 16)[0].mean(0)
    assert np.sqrt(np.mean(np.square(found - 24 / 25 * means))) < 0.05


@pytest.mark.parametrize(("classes", "least"), [(6, 0.15), (3, 0.1), (2, 0.05), (1, -0.03)])
def test_a_speaker_who_shows_fewer_classes_than_the_training_speakers_keeps_them(model, classes, least):
    assert gain(model, *people(2, 40, classes)) > least


def test_more_reference_clips_gain_more(model):
    scores, targets, speakers = people(3, 40)
    gains = [gain(model, scores, targets, [s._replace(others=n) for s in speakers]) for n in (0, 2, 6, None)]
    assert gains[0] == 0
    assert gains == sorted(set(gains))


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_taken_out_where_speakers_differ_only_in_their_labels(seed):
    assert fitted(*people(seed, 12, classes=1 + seed % 3, offset=0)) is None


def test_a_clip_is_adapted_from_those_that_have_its_modalities(model):
    scores, _, speakers = people(4, 1)
    present = np.ones((24, 2), bool)
    present[:6, 0], scores[:6, 0] = False, 0
    found = model.estimate(scores, present, speakers)
    assert not found[:6, 0].any()
    assert found[:6, 1].any()
    np.testing.assert_allclose(found[6:], model.estimate(scores[6:], present[6:], [Speaker(np.arange(18))]), atol=1e-6)


def test_a_regression_keeps_a_speakers_own_level_and_loses_their_offset():
    def corpus(seed):
        random, who = np.random.default_rng(seed), np.repeat(np.arange(90), 20)
        targets = (0.5 * random.normal(size=90)[who] + random.normal(size=1800))[:, None]
        scores = targets[:, None] + random.normal(size=(90, 2, 1))[who] + random.normal(0, 0.5, (1800, 2, 1))
        return scores, targets, by_speaker([f"s{n}" for n in who], range(1800), None)

    model, (scores, targets, speakers) = fitted(*corpus(0), Regression(("value",))), corpus(1)
    adapted = scores - model.estimate(scores, np.ones((1800, 2), bool), speakers)
    centred = scores - np.repeat(scores.reshape(90, 20, 2, 1).mean(1), 20, 0)
    errors = [np.abs(own.mean(1) - targets).mean() for own in (adapted, centred, scores)]
    assert errors[0] < min(errors[1:])


def test_references_serve_their_own_speaker():
    def served(clips, references):
        names = [*clips, *references]
        groups = grouping.group(names, len(clips), np.ones(len(names), bool))
        return grouping.sizes(groups, len(clips)).tolist()

    assert served(["", ""], []) == [0, 0]
    assert served(["a", "a", "b"], []) == [1, 1, 0]
    assert served(["", "a", "a"], ["", ""]) == [2, 3, 3]
    assert served(["", "b"], ["a", "a"]) == [2, 0]
    assert served(["", "b"], ["a", "b"]) == [0, 1]


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_recordings_speakers_are_told_apart_by_who_they_are_and_not_by_emotion(count):
    random, who = np.random.default_rng(count), np.repeat(np.arange(10 + count), 12)
    labels = np.arange(len(who)) % 2
    features = random.normal(size=(len(who), 200)) + np.outer(labels, np.arange(200) >= 100) * 4
    features[:, :100] += random.normal(size=(10 + count, 100))[who]
    train, task = np.arange(120), Classification(("a", "b"))
    fold = Fold(0, train, train[:0], train, train[:0], np.eye(2, dtype="f")[labels], who, task, list(map(str, who)))
    probe = probes.fit(ArrayFeatures(list(features), 200), fold, False, 8)[0]
    for given in (count, None):
        found = diarisation.cluster({"x": probe}, {"x": ArrayFeatures(list(features[120:]), 200)}, given)
        assert adjusted_rand_score(who[120:], found) == 1


def write_corpus(folder, relabel=False):
    """12 speakers who differ in the very directions that the classes do. The last three are tested."""
    random, rows, features = np.random.default_rng(0), [], {name: {} for name in FILES}
    offsets = random.normal(0, 1.5, (12, 2, 4))
    for n in range(216):
        speaker, test = n // 18, n >= 162
        label = f"c{(n + (relabel and test)) % 3}"
        rows.append({"id": f"{n:03}", "label": label, "speaker": f"s{speaker}", "split": "test" if test else "train"})
        for name, offset in zip(FILES, offsets[speaker], strict=True):
            features[name][f"{n:03}"] = random.normal(2 * np.eye(4)[n % 3] + offset, size=(2, 4)).astype("f")
    media.write_manifest(folder, rows)
    for name, arrays in features.items():
        np.savez(folder / f"{name}.npz", **arrays)
    return rows, features


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    shop = Workshop(tmp_path_factory.mktemp("adapted"), PARAMS | {"data": "corpus", "adapt": "speaker"})
    shop.rows, shop.arrays = write_corpus(shop.folder / "corpus")
    shop.everything()
    return shop


def probabilities(shop):
    return [[float(row[f"p(c{n})"]) for n in range(3)] for row in shop.table("predictions")]


def test_adapted_scores_say_so_and_stand_beside_those_of_a_run_without(adapted, tmp_path):
    scores = adapted.metrics()
    plain = Workshop(tmp_path, PARAMS | {"data": str(adapted.folder / "corpus")}).everything()
    assert {row: scores[f"{row}_plain"] for row in plain if row != "majority"}.items() <= plain.items()
    assert [row for row in scores if scores[row].get("adapted")] == [row for row in plain if row != "majority"]
    assert scores["fusion"]["accuracy"] > plain["fusion"]["accuracy"] + 0.1
    said = [row["model"] for row in adapted.table("scores") if "adapted to each speaker" in row["caveats"]]
    assert said == [row for row in plain if row != "majority"]


def test_no_test_label_is_read(adapted, tmp_path):
    shop = Workshop(tmp_path, PARAMS | {"data": "corpus", "adapt": "speaker"})
    write_corpus(tmp_path / "corpus", relabel=True)
    shop.everything()
    assert probabilities(shop) == probabilities(adapted)


def test_the_api_answers_as_the_pipeline_did_by_name_or_from_references(adapted):
    clips = [
        emofuse.Utterance(speaker=row["speaker"], features={name: adapted.arrays[name][row["id"]] for name in FILES})
        for row in adapted.rows[162:]
    ]
    model = emofuse.load_model(adapted.project.models)
    named = model.predict_many(clips)
    np.testing.assert_allclose([list(p.probabilities.values()) for p in named], probabilities(adapted), atol=1e-4)
    referred = model.adapted_to(clips[1:18]).predict(features=clips[0].features)
    assert (referred.adapted_from, referred.probabilities) == (17, pytest.approx(named[0].probabilities, abs=1e-4))
    alone = [model.predict(features=clip.features) for clip in clips]
    assert {p.adapted_from for p in alone} == {0}
    assert [p.label for p in alone] == [row["fusion_plain"] for row in adapted.table("predictions")]
    guessed = model.predict_recording([emofuse.Utterance(features=clip.features) for clip in clips], 3)
    assert {turn.speaker for turn, _ in guessed} == {"guess 1", "guess 2", "guess 3"}
    assert all(prediction.adapted_from for _, prediction in guessed)


def test_the_commands_adapt(adapted, tmp_path, monkeypatch, capsys):
    for folder, rows in (("usual", adapted.rows[163:169]), ("new", adapted.rows[162:163])):
        media.write_manifest(tmp_path / folder, [{"id": row["id"]} for row in rows])
        for name, arrays in adapted.arrays.items():
            np.savez(tmp_path / folder / f"{name}.npz", **{row["id"]: arrays[row["id"]] for row in rows})
    words = ("predict", tmp_path / "new", "--reference", tmp_path / "usual", "--csv")
    assert command(monkeypatch, adapted.folder, *words) is None
    assert next(csv.DictReader(io.StringIO(capsys.readouterr().out)))["adapted_from"] == "6"

    assert command(monkeypatch, adapted.folder, "evaluate", "--json") is None
    scores = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert scores == adapted.metrics()
    assert command(monkeypatch, adapted.folder, "ablate", "fusion=concat", "--out", tmp_path) is None
    assert "adapted to each speaker" in capsys.readouterr().out
    assert float(media.read_csv(tmp_path / "fusion.csv")[0]["not_adapted"]) == pytest.approx(
        scores["network_plain"]["weighted_f1"], abs=1e-4
    )


def test_what_adaptation_needs_is_named(adapted, tmp_path_factory, tmp_path):
    with pytest.raises(emofuse.UserError, match="Train it with `adapt: speaker`"):
        emofuse.load_model(feature_project(tmp_path_factory, "classification").project.models).adapted_to([])
    nameless = {"data": str(adapted.folder / "corpus"), "corpus.columns": {"speaker": None}, "adapt": "speaker"}
    with pytest.raises(emofuse.UserError, match="who speaks"):
        Workshop(tmp_path, PARAMS | nameless).everything()
    for wrong in (0, "six", True):
        with pytest.raises(emofuse.UserError, match="reference_clips"):
            Workshop(tmp_path, {"reference_clips": wrong})
