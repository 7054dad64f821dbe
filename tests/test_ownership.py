"""Only what emofuse made is ever deleted."""

import os
import shutil
import time

import h5py
import pytest
from ruamel.yaml import YAML

from emofuse import ownership
from emofuse.cache.store import Store
from emofuse.experiments.scratch import scratch
from projects import ROOT, command


def put(path, content="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def test_the_table_covers_every_output_and_dvcignore_follows_it():
    for stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].values():
        body = stage.get("do", stage)
        for out in body["outs"] + body.get("metrics", []):
            path = out if isinstance(out, str) else next(iter(out))
            for key in stage.get("foreach", [""]):
                assert path.replace("${key}", key) in ownership.FOLDERS | ownership.FILES
    assert (ROOT / ".dvcignore").read_text().endswith("\n".join(ownership.dvcignore_lines()) + "\n")


def test_all_that_the_stages_write_is_known_as_ours(trained, tmp_path):
    assert not list(ownership.strangers(trained.folder))
    for name in ("features", "models", "reports"):
        shutil.copytree(trained.folder / name, tmp_path / name)
    (tmp_path / "features" / "audio" / "extractors.json").unlink()  # as after an interrupted stage
    put(tmp_path / "features" / "audio" / ".DS_Store")
    assert not list(ownership.strangers(tmp_path))

    shutil.copy(tmp_path / "features" / "audio" / "whisper.h5", tmp_path / "features" / "audio" / "kept.h5")
    h5py.File(tmp_path / "features" / "video" / "poses.h5", "w").close()
    assert {path.name for path in ownership.strangers(tmp_path)} == {"kept.h5", "poses.h5"}


@pytest.mark.parametrize(
    "name",
    [
        "features/audio/mfcc.npy",
        "features/index/speakers.csv",
        "features/text",
        "models/fusion/best.pt",
        "models/fusion/config.json",
        "models/mnn/results/notes.txt",
        "reports/index.html",
        "reports/scores.csv",
        "reports/plots/figure.png",
    ],
)
def test_a_users_file_in_an_output_stops_init_and_the_stages(name, tmp_path, monkeypatch):
    put(tmp_path / name)
    assert name in command(monkeypatch, tmp_path, "init", ".")
    assert len(list(tmp_path.iterdir())) == 1
    put(tmp_path / "params.yaml", "{}")
    assert name in command(monkeypatch, tmp_path, "plan")
    assert name in command(monkeypatch, tmp_path, "report")
    assert (tmp_path / name).read_text() == "mine"


def test_files_beside_the_outputs_stop_nothing(tmp_path, monkeypatch):
    for name in ("features/mfcc/a.npy", "features/manifest.csv", "models/best.pt", "reports/paper.pdf"):
        put(tmp_path / name)
    assert command(monkeypatch, tmp_path, "init", ".") is None
    put(tmp_path / "params.yaml", "data: features")
    assert command(monkeypatch, tmp_path, "plan") is None


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ("data: features/audio/corpus", "data"),
        ("data: link", "data"),
        ("extractors: {own: {like: xlmr, model: models/fusion/xlmr_tuned.fitted}}", "extractors.own.model"),
        ("{data: ., extractors: {own: {modality: audio, file: link/whisper.h5}}}", "extractors.own.file"),
        ("{corpora: {a: {data: elsewhere}, b: {data: features/audio}}}", "corpora.b.data"),
    ],
)
def test_a_corpus_or_weights_inside_an_output_are_refused(params, named, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("features/audio")
    put(tmp_path / "params.yaml", params)
    assert f"params.yaml: {named} is" in command(monkeypatch, tmp_path, "plan")


def test_an_output_that_links_to_the_users_folder_is_refused(tmp_path, monkeypatch):
    put(tmp_path / "recordings" / "a.wav")
    put(tmp_path / "params.yaml", "{}")
    (tmp_path / "features").mkdir()
    (tmp_path / "features" / "audio").symlink_to(tmp_path / "recordings")
    assert "features/audio/a.wav" in command(monkeypatch, tmp_path, "plan")


def test_pruning_takes_only_the_stores_own_entries(shop, monkeypatch):
    store = Store(shop.project.store)
    names = ("folders/2023/notes.txt", "folders/2023/trip/a.jpg", "entries/2023/01/a.npz", "entries/2023/01/b/c.txt")
    theirs = [put(store.root / name) for name in names]
    store.put("xlmr", "ab" * 16, {})
    put(store.folder("xlmr_tuned", "cd" * 16) / "encoder.safetensors")
    with scratch(shop.project) as aside:  # as if its run had been killed
        put(aside.features / "index" / "corpus.json")
        for path in store.root.rglob("*"):
            os.utime(path, (time.time() - 1e7,) * 2)
        assert command(monkeypatch, shop.folder, "cache", "prune") is None
        assert {path for path in store.root.rglob("*") if path.is_file()} == set(theirs)
