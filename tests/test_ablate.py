import re
import shlex
import shutil

import numpy as np
import pytest

import media
from emofuse.cache.store import Store
from emofuse.corpus import splits
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.experiments import overrides, ranking
from emofuse.experiments.variants import Variant
from emofuse.settings import Settings, load
from emofuse.settings.corpus import SplitSettings
from emofuse.tasks import Classification
from emofuse.training.predictions import Predictions
from projects import ROOT, command, labelled_clips, new_project, shell, signal


def ablate(monkeypatch, shop, *words):
    assert command(monkeypatch, shop.folder, "ablate", *words, "--out", "tables") is None
    path, *others = sorted((shop.folder / "tables").iterdir())
    assert [table.suffix for table in (path, *others)] == [".csv", ".md", ".tex"]
    rows = media.read_csv(path)
    for table in path.parent.iterdir():
        table.unlink()
    return {row["setting"]: row for row in rows}


def test_a_row_equals_the_pipelines_own_run_and_the_workspace_is_left_alone(shop, monkeypatch):
    params = shop.project.params.read_bytes()
    rows = ablate(monkeypatch, shop, "modalities", "fusion=hadamard")
    assert len(rows) == 7 + 1
    assert [float(row["dev_weighted_f1"]) for row in rows.values()] == sorted(
        (float(r["dev_weighted_f1"]) for r in rows.values()), reverse=True
    )
    assert shop.project.params.read_bytes() == params
    assert not shop.project.features.exists() and not shop.project.reports.exists()

    row = rows["video+text fusion=hadamard"]
    assert row["command"] == "dvc exp run --temp -S 'audio=[]' -S fusion=hadamard"
    shop.set({"audio": [], "fusion": "hadamard"}).everything()
    pipeline = {scores["model"]: scores for scores in shop.table("scores")}
    assert all(row[column] == value for column, value in pipeline["network"].items() if column != "without_repeats")
    assert (row["late"], row["fusion"]) == (pipeline["late"]["weighted_f1"], pipeline["fusion"]["weighted_f1"])


def test_an_earlier_table_is_kept_unless_forced(shop, monkeypatch):
    def tables(*words):
        assert command(monkeypatch, shop.folder, "ablate", "fusion=sum", "-S", "video=[]", *words) is None
        return {path.name: path.read_text() for path in (shop.folder / "ablations").glob("*.md")}

    first = tables()
    assert tables() == first
    second = tables("-S", "seeds=1")
    assert second["fusion.md"] == first["fusion.md"] != second["fusion-2.md"]
    assert tables("-S", "seeds=1", "--force")["fusion.md"] == second["fusion-2.md"]


@pytest.mark.parametrize(
    "changes",
    [
        {"corpus.labels": {"very happy": "joy", "রাগ": "anger", 'it\'s "odd" \\': None}},
        {"corpus.labels.খুব খুশি": "আনন্দ", "data": "../my corpus/বাংলা, 2\\"},
        {"corpus.columns.label": "Emotion (gold)", "extractors.whisper.layers": [3, 4], "audio": []},
        {"extractors": {"mini": {"like": "xlmr", "model": "my models/mini"}}, "training.learning_rate": 1e-6},
    ],
)
def test_dvc_takes_the_printed_commands(tmp_path, changes):
    from dvc.utils.cli_parse import to_path_overrides
    from dvc.utils.hydra import apply_overrides

    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    wanted = load(path).changed(changes)
    (given,) = to_path_overrides(shlex.split(overrides.command(changes, wanted))[5::2]).values()
    apply_overrides(path, given)
    assert load(path) == wanted


def test_choosing_inside_each_fold_gains_nothing_from_luck():
    """Of thirty variants that guess, the table's winner looks better than chance, and the nested choice does not."""
    random, winners, nested = np.random.default_rng(0), [], []
    rows = splits.assign(labelled_clips(90, speakers=10), {}, SplitSettings())
    labels = Labels(rows, Classification.of([row.label for row in rows]))
    folds, clips = np.nonzero(np.array([list(row.roles) for row in rows]).T[:-1] != "s")
    for _ in range(40):
        guesses = random.random((30, 1, len(rows), 3))
        models = [
            Evaluation(labels, Predictions(g, np.ones((len(rows), 3)), g[0, clips], clips, folds, {})) for g in guesses
        ]
        chosen = [Variant(str(n), {}, Settings(seeds=n + 1), Settings(seeds=1)) for n in range(30)]
        ranked = ranking.rank(chosen, [{"network": model} for model in models], "network")
        winners.append(ranked[0].model.score)
        nested.append(ranking.choose_in_each_fold(ranked)[0].score)
    assert np.mean(winners) > 0.4
    assert np.mean(nested) == pytest.approx(1 / 3, abs=0.025)


@pytest.mark.slow
def test_a_projects_own_fusion_is_found_and_one_that_gives_zeros_comes_last(tmp_path, tiny):
    clips = labelled_clips(120, speakers=10)
    media.write_manifest(tmp_path / "corpus", [{"id": c.id, "label": c.label, "speaker": c.speaker} for c in clips])
    for seed, name in enumerate(("face", "voice")):
        np.savez(
            tmp_path / "corpus" / f"{name}.npz", **dict(zip([c.id for c in clips], signal(clips, 2, seed), strict=True))
        )
    files = {"face": {"modality": "video", "file": "face.npz"}, "voice": {"modality": "audio", "file": "voice.npz"}}
    params = {"data": "../corpus", "extractors": files, "video": ["face"], "audio": ["voice"], "text": []}
    shop = new_project(tmp_path / "project", params | {"seeds": 1, "splits.folds": 3, "training.epochs": 25})
    (example,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "fusion.md").read_text("utf-8"), re.DOTALL)
    fusions = shop.folder / "pipeline" / "emofuse" / "models" / "fusions"
    (fusions / "maximum.py").write_text(example)
    (fusions / "zeros.py").write_text(example.replace("return ", "return 0 * "))
    assert "inside each fold" in shell(shop.folder, "python", ROOT / "pipeline", "ablate", "fusion")
    *others, last = media.read_csv(shop.folder / "ablations" / "fusion.csv")
    assert last["setting"] == "fusion=zeros" and float(last["p"]) < 0.05 and float(last["late"]) > 0.8
    assert len(others) == 9 and all(float(row["weighted_f1"]) > 0.7 for row in others)


def test_an_interrupted_ablation_resumes(shop, monkeypatch, capsys):
    put = Store.put

    def interrupt_after_one(self, group, *rest):
        put(self, group, *rest)
        if group == "ablations":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, "put", interrupt_after_one)
        assert command(monkeypatch, shop.folder, "ablate", "attention") == 130
    capsys.readouterr()
    assert len(ablate(monkeypatch, shop, "attention")) == 4
    printed = capsys.readouterr().out
    assert "3 to train, 1 reused" in printed and "dinov2: 0 computed" in printed


def test_extractors_and_frames(shop, monkeypatch):
    rows = ablate(monkeypatch, shop, "extractors", "--only", "opensmile,ngrams")
    assert {name: row["base"] for name, row in rows.items() if row["p"]} == {
        "audio: opensmile": "audio: whisper",
        "text: ngrams": "text: xlmr",
    }
    assert set(ablate(monkeypatch, shop, "frames")) == {f"frames.count={count}" for count in (1, 5, 10)}


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ("fusoin", "Did you mean 'fusion'"),
        ("fusion=sum,mean", "can't be 'mean'"),
        ("sedes=1,2", "Did you mean 'seeds'"),
    ],
)
def test_a_bad_ablation_is_refused_before_any_work(shop, monkeypatch, what, message):
    assert message in command(monkeypatch, shop.folder, "ablate", what)
    assert not shop.project.store.exists()
