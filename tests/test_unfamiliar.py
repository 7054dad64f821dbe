"""Input that is unlike the training clips."""

import csv
import io
import json

import numpy as np
import pytest

import emofuse
import media
from emofuse.inference import timeline
from emofuse.models import novelty, probes
from emofuse.models.data import ArrayFeatures, Fold
from emofuse.tasks import Classification
from projects import command
from studies import feature_project

FAR = np.full((2, 6), 50.0)


@pytest.mark.parametrize("width", [3, 40, 600])
def test_new_speakers_are_familiar_and_a_suspect_clip_needs_less_distance(width):
    random, who = np.random.default_rng(0), np.repeat(np.arange(40), 20)
    features = random.normal(size=(800, width)) + random.normal(size=(40, width))[who]
    train, targets = np.arange(200), np.eye(2, dtype="f")[np.arange(800) % 2]
    fold = Fold(0, train, train[:0], train, train[:0], targets, who, Classification(("a", "b")))
    probe = probes.fit(ArrayFeatures(list(features), width), fold, False, 8)[0]

    def marked(clips, suspect):
        return novelty.unfamiliar(probe, ArrayFeatures(list(clips), width), np.full(len(clips), suspect))

    assert marked(features[200:], False).mean() < 0.02
    odd = probe.mean + 1.5 * probe.usual[0] * probe.scale * random.choice([-1, 1], (20, width))
    assert (marked(odd, True).all(), marked(odd, False).any()) == (True, False)


@pytest.mark.parametrize("task", ["classification", "multilabel", "regression"])
def test_an_unfamiliar_modality_is_left_out_and_with_no_other_there_is_no_label(tmp_path_factory, task):
    folder = feature_project(tmp_path_factory, task).project.models
    model, face = emofuse.load_model(folder), np.ones((2, 6))
    mixed, alone = model.predict(features={"face": face, "voice": FAR}), model.predict(features={"face": face})
    assert (mixed.unfamiliar, alone.unfamiliar) == (["audio"], [])
    assert (mixed.label, mixed.probabilities, mixed.values) == (alone.label, alone.probabilities, alone.values)

    lost = model.predict(features={"voice": FAR})
    assert (lost.label, lost.unfamiliar, lost.values) == (None, ["audio"], {})
    assert max(lost.probabilities.values(), default=0) < 0.6
    guess = emofuse.load_model(folder, answer_all=True).predict(features={"voice": FAR})
    assert (guess.label is None, guess.unfamiliar) == (False, ["audio"])

    for predictions in ([lost], [alone, lost]):
        turns = [(emofuse.Utterance(start=n, end=n + 1), prediction) for n, prediction in enumerate(predictions)]
        files = timeline.render(model, turns, "talk")
        assert files["vtt"].decode().endswith("[unfamiliar]\n")
        last = list(csv.DictReader(io.StringIO(files["csv"].decode())))[-1]
        assert (last["label"], last["unfamiliar"]) == ("", "audio")


def test_the_command_marks_it_and_succeeds(tmp_path_factory, tmp_path, monkeypatch, capsys):
    folder = feature_project(tmp_path_factory, "classification").folder
    media.write_manifest(tmp_path, [{"id": "odd"}])
    for name in ("face", "voice"):
        np.savez(tmp_path / f"{name}.npz", odd=FAR)
    assert command(monkeypatch, folder, "predict", tmp_path) is None
    printed = capsys.readouterr()
    assert ("video;audio" in printed.out, "%" in printed.out) == (True, False)
    assert "unlike that of the training clips" in printed.err
    assert command(monkeypatch, folder, "predict", tmp_path, "--json") is None
    assert json.loads(capsys.readouterr().out)["unfamiliar"] == ["video", "audio"]
