"""The cache promises, each against a case that would break it."""

import os
import re
import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import emofuse
import media
import standins
from emofuse.cache import jobs
from emofuse.cache.store import Store
from emofuse.errors import UserError
from emofuse.prepare import preparation, transcripts
from emofuse.stages import extract, ingest, prepare
from projects import command

NONE = {"dinov2": 0, "whisper": 0, "xlmr": 0}


@pytest.fixture
def computed(shop, capsys):
    def run():
        capsys.readouterr()
        shop.extract()
        return {name: int(count) for name, count in re.findall(r"(\S+): (\d+) computed", capsys.readouterr().out)}

    assert run() == dict.fromkeys(NONE, 24)
    return run


def test_a_replaced_or_added_clip_is_computed_alone(shop, computed):
    path = shop.folder / "corpus" / "s0-joy-0.mp4"
    before, times = shop.features("dinov2")["s0-joy-0"], path.stat()
    media.clip(path, 2, 99)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert computed() == {"dinov2": 1, "whisper": 1, "xlmr": 0}
    assert not np.allclose(shop.features("dinov2")["s0-joy-0"], before)
    media.clip(path.with_name("new.mp4"), 0, 98)
    with path.with_name("manifest.csv").open("a") as manifest:
        manifest.write("new,new.mp4,so angry,anger,s1\n")
    assert computed() == dict.fromkeys(NONE, 1)


def test_a_settled_corpus_is_not_read_again_until_a_file_changes(shop, monkeypatch):
    monkeypatch.setattr(ingest, "SETTLED_NS", 0)
    ingest.run(shop.project, shop.settings)
    index = (shop.project.index / "video.json").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "read_clips", None)
        shutil.rmtree(shop.project.index)
        ingest.run(shop.project, shop.settings)
    assert (shop.project.index / "video.json").read_bytes() == index
    media.clip(shop.folder / "corpus" / "s0-joy-0.mp4", 2, 99)
    ingest.run(shop.project, shop.settings)
    assert (shop.project.index / "video.json").read_bytes() != index


def test_a_file_that_changes_after_ingest_is_not_stored_under_its_old_digest(shop):
    ingest.run(shop.project, shop.settings)
    media.clip(shop.folder / "corpus" / "s0-joy-0.mp4", 2, 99)
    with pytest.raises(UserError, match="changed during the run"):
        prepare.run(shop.project, shop.settings, "video")


def test_settings_precision_and_weights_are_in_the_key_and_going_back_is_free(shop, computed):
    first = shop.settings
    for params, stale in (
        ({"frames.count": 3}, ["dinov2"]),
        ({"waveforms.gating": 0}, ["whisper"]),
        ({"extractors.xlmr.layers": [1]}, ["xlmr"]),
        ({"extractors.xlmr.model": standins.text(shop.folder / "own", seed=1)}, ["xlmr"]),
    ):
        shop.set(params)
        assert computed() == NONE | dict.fromkeys(stale, 24)
    standins.text(shop.folder / "own", seed=2)
    assert computed() == NONE | {"xlmr": 24}
    shop.set({"precision": "float16" if "float32" in str(shop.features("xlmr").made_by["extractor"]) else "float32"})
    assert computed() == dict.fromkeys(NONE, 24)
    shop.settings = first
    assert computed() == NONE


def test_a_model_replaced_in_place_gives_its_own_features_in_the_same_process(shop):
    folder = shop.folder / "own"
    shop.set({"video": [], "audio": [], "extractors.xlmr.model": standins.text(folder, seed=1)}).extract()
    standins.text(folder, seed=2)
    shop.extract()
    row = media.read_csv(shop.folder / "corpus" / "manifest.csv")[0]
    (expected,) = emofuse.extract("xlmr", [row["text"]], shop.project.params)
    np.testing.assert_array_equal(shop.features("xlmr")[row["id"]], expected)


def test_a_model_replaced_during_a_run_stores_nothing(shop, monkeypatch):
    folder, build = shop.folder / "own", jobs.build
    shop.set({"video": [], "audio": [], "extractors.xlmr.model": standins.text(folder, seed=1)})
    monkeypatch.setattr(jobs, "build", lambda *given: standins.text(folder, seed=2) and build(*given))
    with pytest.raises(UserError, match="changed during the run"):
        shop.extract()
    assert not list(shop.project.store.glob("entries/xlmr/*/*"))


def test_preparing_again_with_other_code_extracts_only_what_then_differs(shop, computed, monkeypatch):
    monkeypatch.setattr(preparation, "code_version", lambda *modules, **options: "edited")
    assert computed() == NONE
    monkeypatch.setattr(transcripts, "STOP_WORDS", transcripts.STOP_WORDS | {"gloom"})
    assert computed() == NONE | {"xlmr": 8}


def test_a_moved_folder_loads_no_model_and_gives_the_same_bytes(shop, computed, monkeypatch):
    before = shop.feature_bytes()
    (shop.folder / "corpus").rename(shop.folder / "elsewhere")
    monkeypatch.setattr(jobs, "_built", None)
    shop.set({"data": "elsewhere"})
    assert computed() == NONE
    assert shop.feature_bytes() == before


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_damaged_entries_are_misses_and_other_batch_mates_give_the_same_bytes(shop, precision):
    shop.set({"precision": precision}).extract()
    before = shop.feature_bytes()
    for number, path in enumerate(sorted(shop.project.store.rglob("*.entry"))[::2]):
        content = path.read_bytes()
        path.write_bytes(
            [b"", content[:99], content[:-300] + bytes(b ^ 1 for b in content[-300:-200]) + content[-200:]][number % 3]
        )
    shop.extract()
    assert shop.feature_bytes() == before


def test_a_garbled_array_is_counted_as_computed(shop, computed):
    path = next((shop.project.store / "entries" / "whisper").rglob("*.entry"))
    path.write_bytes(path.read_bytes()[:-1])
    assert computed() == NONE | {"whisper": 1}


def test_the_store_can_vanish_between_stages_and_during_one(shop, computed, monkeypatch):
    before, write = shop.feature_bytes(), extract.extract.__globals__["hdf5"].write

    def delete_then_write(*arguments):
        shutil.rmtree(shop.project.store)
        write(*arguments)

    monkeypatch.setattr("emofuse.cache.hdf5.write", delete_then_write)
    for modality in ("video", "audio", "text"):
        extract.run(shop.project, shop.settings, modality)
    assert shop.feature_bytes() == before


def test_a_feature_file_reads_with_h5py_alone(trained):
    with h5py.File(trained.project.features / "video" / "dinov2.h5") as file:
        ids = list(file["ids"].asstr())
        assert ids == sorted(row["id"] for row in trained.table("predictions"))
        assert list(file["offsets"]) == list(range(0, 125, 5))
        assert (file["embeddings"].shape, file["embeddings"].chunks, file.attrs["format_version"]) == (
            (120, 64),
            None,
            1,
        )


def test_cache_shows_and_prunes_by_name_and_age(shop, computed, monkeypatch, capsys):
    assert command(monkeypatch, shop.folder, "cache", "prune") is None
    assert re.search(r"whisper +24", capsys.readouterr().out)
    assert command(monkeypatch, shop.folder, "cache", "prune", "whisper") is None
    assert computed() == NONE | {"whisper": 24}
    assert "Did you mean 'whisper'" in command(monkeypatch, shop.folder, "cache", "prune", "wisper")


@given(
    arrays.arrays(np.float16, arrays.array_shapes(min_side=0)),
    st.text(),
    st.floats(0, 1, exclude_max=True),
    st.integers(1, 255),
)
def test_an_entry_comes_back_whole_or_not_at_all(tmp_path_factory, values, note, place, flip):
    store = Store(tmp_path_factory.mktemp("store"))
    store.put("group", "key", {"values": values}, note)
    np.testing.assert_equal(store.get("group", "key"), ({"values": values}, note))
    content = bytearray(store.path("group", "key").read_bytes())
    content[int(place * len(content))] ^= flip
    store.path("group", "key").write_bytes(content)
    if entry := store.get("group", "key"):
        np.testing.assert_equal(entry, ({"values": values}, note))
