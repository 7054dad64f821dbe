import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score

import emofuse
import media
from emofuse.tasks.metrics import METRICS
from projects import ROOT, Workshop, command
from studies import feature_project, write_corpus


@pytest.fixture
def evaluate(monkeypatch, capsys):
    def run(shop, *changes, options=()):
        capsys.readouterr()
        words = [word for change in changes for word in ("-S", change)]
        if error := command(monkeypatch, shop.folder, "evaluate", "--json", *words, *options):
            return None, error
        printed = capsys.readouterr().out
        return json.loads(printed.splitlines()[-1]), printed

    return run


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".emofuse" not in path.parts}


@pytest.mark.parametrize("task", ["classification", "regression", "multilabel"])
def test_the_projects_own_test_split_scores_as_in_the_pipeline(evaluate, task, tmp_path_factory):
    shop = feature_project(tmp_path_factory, task)
    before = files(shop.folder)
    scores, printed = evaluate(shop)
    expected = shop.metrics()
    assert list(scores) == list(expected)
    for row in scores.keys() - ({"network", "late"} if task == "multilabel" else set()):  # their rules are not saved
        assert scores[row] == pytest.approx(expected[row], abs=2e-4), row
    pipeline = shop.table("scores")[0]
    form = METRICS["mae" if task == "regression" else "weighted_f1"]
    assert form.span(float(pipeline["low"]), float(pipeline["high"])) in printed
    assert "its test split" in printed and "clips outside the test split" in printed and "repeat" not in printed
    assert files(shop.folder) == before


def test_unshared_classes_count_as_errors_and_are_named(evaluate, tmp_path, tmp_path_factory):
    shop = feature_project(tmp_path_factory, "classification")
    rows, features = write_corpus(tmp_path, "classification", seed=5, names=["c0", "glad", "bored"], split=False)
    model = emofuse.load_model(shop.project.models)
    answers = np.array([model.predict(features=features[row["id"]]).label for row in rows])
    truth = np.array([row["label"].replace("glad", "c1") for row in rows])

    scores, printed = evaluate(shop, f"data={tmp_path}", "corpus.labels={glad: c1}")
    assert scores["fusion"]["weighted_f1"] == pytest.approx(f1_score(truth, answers, average="weighted"), abs=1e-4)
    assert "count as errors: bored (24)" in printed and f"count as errors: c2 ({sum(answers == 'c2')})" in printed
    assert "on 48 clips" in printed and "jackknife over 6 speakers" in printed

    scores, _ = evaluate(shop, f"data={tmp_path}", "corpus.labels={glad: c1, bored: null}")
    kept = truth != "bored"
    uar = recall_score(truth[kept], answers[kept], labels=["c0", "c1"], average="macro")
    assert (scores["fusion"]["uar"], scores["fusion"]["clips"]) == (pytest.approx(uar, abs=1e-4), 48)
    assert "No class is shared" in evaluate(shop, f"data={tmp_path}", "corpus.labels={c0: calm}")[1]
    assert "saved model decides fusion" in evaluate(shop, f"data={tmp_path}", "fusion=sum")[1]


def test_the_training_corpus_map_and_columns_leave_another_corpus_alone(evaluate, tmp_path, tmp_path_factory):
    shop = feature_project(tmp_path_factory, "classification")
    write_corpus(tmp_path / "other", "classification", seed=5, split=False)
    plain, _ = evaluate(shop, f"data={tmp_path / 'other'}")
    copy = Workshop(
        tmp_path / "project", {"corpus": {"labels": {"c1": "c0", "calm": None}, "columns": {"label": "Mood"}}}
    )
    shutil.copytree(shop.project.models, copy.project.models)
    scores, printed = evaluate(copy, "data=../other")
    assert scores == plain and "are not applied" in printed and "not at hand" in printed


def test_centring_undoes_a_shift_and_says_what_it_read(evaluate, tmp_path, tmp_path_factory):
    shop = feature_project(tmp_path_factory, "classification")
    write_corpus(tmp_path, "classification", seed=5, split=False, shift=6)
    plain, printed = evaluate(shop, f"data={tmp_path}")
    centred, said = evaluate(shop, f"data={tmp_path}", "adapt=corpus")
    assert plain["fusion"]["uar"] < 0.6 and centred["fusion"]["uar"] > 0.9
    assert "unlabelled test clips" in said and "unlabelled test clips" not in printed


def test_only_shared_targets_are_scored(evaluate, tmp_path, tmp_path_factory):
    shop = feature_project(tmp_path_factory, "regression")
    rows, features = write_corpus(tmp_path, "regression", seed=5, names=["power", "arousal"], split=False)
    model = emofuse.load_model(shop.project.models)
    errors = [
        model.predict(features=features[r["id"]]).values["arousal"] - float(r["label"].split("=")[2]) for r in rows
    ]
    scores, printed = evaluate(shop, f"data={tmp_path}")
    assert scores["fusion"]["mae"] == pytest.approx(np.abs(errors).mean(), abs=1e-4)
    assert "valence (the model), power (the corpus)" in printed


def test_media_comes_from_the_store_and_training_clips_are_noticed(evaluate, trained, small_corpus, tmp_path):
    """The pictures are of one class and the sounds of another."""
    rows = [
        {
            "id": n,
            "video": small_corpus / f"s{n}-joy-0.mp4",
            "audio": small_corpus / f"s{n}-anger-0.mp4",
            "label": "joy",
        }
        for n in range(4)
    ]
    media.write_manifest(tmp_path, rows)
    scores, printed = evaluate(trained, f"data={tmp_path}")
    assert (scores["video"]["accuracy"], scores["audio"]["accuracy"]) == (1, 0) and "text" not in scores
    assert "whisper: 0 computed, 4 reused" in printed and "4 test clips repeat training media" in printed
    assert "trained with text, and is scored without" in printed


def test_fitted_and_tuned_extractors_read_dialogues_as_in_training(evaluate, shop):
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    for turn, row in enumerate(rows):
        row |= {"split": "test" if turn >= 12 else "train", "dialogue": turn // 3, "turn": turn}
    media.write_manifest(shop.folder / "corpus", [row | {"label": n % 5} for n, row in enumerate(rows)])
    shop.set({"task": "regression", "video": [], "audio": [], "text": ["xlmr_tuned", "ngrams"], "context": "past"})
    expected = shop.set({"tuning": {"epochs": 1, "context": "past"}, "seeds": 1}).everything()
    scores, _ = evaluate(shop)
    assert all(scores[row] == pytest.approx(expected[row], abs=1e-3) for row in ("fusion", "majority"))
    assert "xlmr_tuned: 0 computed, 12 reused" in evaluate(shop)[1]


def test_a_format_1_model_has_no_network_row(evaluate, shop):
    released = ROOT / "tests" / "released" / "default"
    model, rows = emofuse.load_model(released), media.read_csv(shop.folder / "corpus" / "manifest.csv")[:3]
    labels = [model.predict(shop.folder / "corpus" / row["video"], row["text"]).label for row in rows]
    media.write_manifest(shop.folder / "corpus", [row | {"label": own} for row, own in zip(rows, labels, strict=True)])
    scores, _ = evaluate(shop, options=["--model", released])
    assert scores["fusion"]["accuracy"] == 1 and "late" in scores and "network" not in scores
