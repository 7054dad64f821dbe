import shutil

import pytest

import media
import standins
from emofuse.extractors import registry
from emofuse.recipes import RECIPES
from emofuse.settings import Settings, load
from projects import ROOT, command
from test_fitted import dialogue_turns


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_keeps_comments_and_the_corpus_and_default_undoes_it(tmp_path, monkeypatch, name):
    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")

    def comments():
        return [line.partition("#")[2] for line in path.read_text().splitlines() if "#" in line]

    before, own = comments(), load(path).model_dump(include={"data", "layout"})
    assert command(monkeypatch, tmp_path, "recipe", name) is None
    assert load(path) == Settings(**own).changed(RECIPES[name])
    assert comments() == before
    assert command(monkeypatch, tmp_path, "recipe", "default") is None
    assert load(path) == Settings(**own, task=RECIPES[name].get("task", "classification"))


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_names_extractors_that_exist(name):
    settings = Settings().changed(RECIPES[name])
    assert [spec.name for spec in registry.all_chosen(settings)] == [*settings.video, *settings.audio, *settings.text]


@pytest.mark.parametrize(("name", "live"), [("meld_live", True), ("meld", False)])
def test_no_later_turn_changes_an_answer_of_the_live_recipe(shop, monkeypatch, name, live):
    labels, clips = list(media.WORDS), dialogue_turns(train=48, dev=24)
    monkeypatch.setitem(standins.SMALL, "num_hidden_layers", 14)
    model = {"model": standins.text(shop.folder / "deep", initializer_range=0.1)}
    shop.set(RECIPES[name] | {"extractors.roberta_large": model, "extractors.roberta": model, "seeds": 1})

    def answers(corpus):
        media.write_manifest(shop.folder / "corpus", corpus)
        shop.everything()
        tuned = shop.features("roberta_large_tuned")
        return [
            (tuned[clip["id"]].tobytes(), [clip[f"p({label})"] for label in labels])
            for clip in shop.table("predictions")
            if clip["id"] in ("72", "73", "76")
        ]

    before = answers(clips)
    for clip in clips[74:76]:
        clip |= {"text": "rage tears " * 20, "speaker": "another", "label": labels[0]}
    assert len(before) == 3
    assert (answers(clips[:77]) == before) == live


def test_extractors_lists_whether_weights_are_at_hand(shop, monkeypatch, capsys):
    monkeypatch.setenv("DEEPFACE_HOME", str(shop.folder))
    assert command(monkeypatch, shop.folder, "extractors") is None
    lines = {line.split()[1]: line for line in capsys.readouterr().out.splitlines() if line}
    assert lines["dinov2"].endswith("here") and lines["facenet"].endswith("missing")
    assert "non-commercial" in lines["opensmile"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "models"), [("avater", ["video", "audio", "text", "svm"]), ("mnn", ["audio", "text", "bimodal"])]
)
def test_a_papers_recipe_runs_end_to_end_on_stand_in_weights(shop, monkeypatch, name, models):
    if name == "avater":
        pytest.importorskip("tensorflow_hub", reason="needs the tfhub extra")
        monkeypatch.setenv("DEEPFACE_HOME", str(shop.folder))
        standins.deepface(shop.folder, "deepface")
        standins.tfhub(shop.folder / "weights" / "yamnet", 1024, True)
        shop.set({"extractors.banglabert2.model": standins.text(shop.folder / "electra", "Electra")})
    standins.glove(shop.folder / "weights" / "glove.42B.300d.zip")
    assert command(monkeypatch, shop.folder, "recipe", name) is None
    shop.settings = load(shop.project.params)
    metrics = shop.set({"seeds": 1, "splits.folds": 2, "training.epochs": 12, "training.batch": 4}).everything()
    assert list(metrics) == ["fusion", "network", "late", "mnn", *models, "majority"]
    assert metrics["fusion"]["accuracy"] > 0.5
