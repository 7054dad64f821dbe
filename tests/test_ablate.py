import pytest

import media
from emofuse.cache.store import Store
from projects import command


def ablate(monkeypatch, shop, *words):
    assert command(monkeypatch, shop.folder, "ablate", *words, "--out", "tables") is None
    (path,) = (shop.folder / "tables").glob("*.csv")
    rows = media.read_csv(path)
    path.unlink()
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
    assert {path.suffix for path in (shop.folder / "tables").iterdir()} == {".md", ".tex"}

    row = rows["video+text fusion=hadamard"]
    assert row["command"] == "dvc exp run --temp -S 'audio=[]' -S fusion=hadamard"
    shop.set({"audio": [], "fusion": "hadamard"}).everything()
    pipeline = shop.table("scores")[0]
    assert all(row[column] == value for column, value in pipeline.items() if column != "model")


def test_rows_that_only_the_probes_decide_are_said_to_be_so(shop, monkeypatch, capsys):
    ablate(monkeypatch, shop, "fusion=sum,concat", "-S", "training.learning_rate=1e-9")
    assert "network.probes=false" in capsys.readouterr().out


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
