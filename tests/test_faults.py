"""Whole runs on corpora and params with faults."""

import json
import unicodedata

import pytest

import media
from emofuse.errors import UserError
from emofuse.settings import Settings, load
from emofuse.stages import ingest
from projects import ROOT, Workshop, command
from surveys import survey

DRAWN = ("no face", "no voice")  # problems of every clip that the tests make


def edit(shop, change):
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    change(rows)
    media.write_manifest(shop.folder / "corpus", rows)
    return rows


def test_broken_clips_are_masked_listed_and_still_scored(shop):
    corpus = shop.folder / "corpus"

    def damage(rows):
        (corpus / rows[0]["video"]).unlink()
        (corpus / rows[1]["video"]).write_bytes(b"")
        rows[2]["video"] = "http://127.0.0.1:1/clip.mp4"
        media.write(corpus / rows[3]["video"], [media.numbered(1)] * 2)
        media.write(corpus / rows[4]["video"], [media.numbered(2)], media.voice(0.05))
        rows[5]["text"], rows[6]["text"], rows[7]["label"] = "", "sad " * 10_000, ""
        (corpus / "my clips").mkdir()
        (corpus / rows[8]["video"]).rename(corpus / "my clips" / unicodedata.normalize("NFD", "ভালো 1.mp4"))
        rows[8]["video"] = "my clips\\ভালো 1.mp4"
        (corpus / "._junk.mp4").write_bytes(b"junk")

    ids = [row["id"] for row in edit(shop, damage)]
    assert {scores["clips"] for scores in shop.everything().values()} == {23}
    assert [row["id"] for row in shop.table("unlabelled")] == [ids[7]]
    listed = {
        (ids.index(row["id"]), row["modality"])
        for row in shop.table("problems")
        if not row["problem"].startswith(DRAWN)
    }
    both = {(number, modality) for number in range(3) for modality in ("video", "audio")}
    assert listed == both | {(3, "audio"), (5, "text"), (6, "text"), (6, "length"), (7, "label")}
    assert [len(shop.features("whisper")[id]) for id in ids[:5]] == [0, 0, 0, 0, 1]


def test_too_many_failures_stop_with_the_first_cause(shop, monkeypatch):
    for path in (shop.folder / "corpus").glob("s[01]*.mp4"):
        path.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(UserError, match=r"s0-anger-0.*git lfs pull"):
        shop.extract()
    assert "would stop" in command(monkeypatch, shop.folder, "check")


def test_overlap_is_counted_and_the_split_kept(shop, capsys):
    def split(rows):
        for row in rows:
            row["split"] = "test" if row["speaker"] == "s3" else "train"
        rows[-1] |= {"video": rows[0]["video"], "label": "only in test"}
        rows[-2]["text"], rows[-3]["speaker"] = rows[1]["text"].upper(), "s0"

    edit(shop, split)
    assert shop.everything()["fusion"]["clips"] == 6
    sentence = "1 share their media, 1 share their text, 1 share their speaker"
    assert sentence in capsys.readouterr().out
    assert sentence in (shop.project.reports / "index.html").read_text("utf-8")


def test_dialogues_are_tied_by_a_copied_line_and_not_by_a_stock_phrase(shop):
    copied = "this one line is far too long to recur by chance"
    rows = [
        {"id": f"{n}-{turn}", "dialogue": n, "text": text, "label": "ab"[turn]}
        for n in range(12)
        for turn, text in enumerate(["Oh my God!", copied if n < 2 else f"line {n}"])
    ]
    media.write_manifest(shop.folder / "corpus", rows)
    groups = {row.dialogue: row.group for row in survey(shop).rows}
    assert groups["0"] == groups["1"] and len(set(groups.values())) == 11


def test_a_corpus_of_one_modality_runs_with_the_default_params(shop, capsys):
    edit(shop, lambda rows: [row.pop("video") for row in rows])
    assert list(shop.everything()) == ["fusion", "network", "late", "mnn", "text", "majority"]
    assert "no video, so that modality is skipped" in capsys.readouterr().out


def test_relabelling_changes_no_input_of_extraction(shop):
    def files():
        shop.extract()
        features = shop.project.features
        return {path.relative_to(features).as_posix(): path.read_bytes() for path in features.rglob("*.json")}

    before = files()
    edit(shop, lambda rows: (rows[0].update(label="joy"), rows.reverse()))
    after = files()
    assert {name for name in before | after if before[name] != after[name]} == {
        "index/labels.json",
        "folds/labels.json",
    }
    edit(shop, lambda rows: rows[0].update(video=rows[1]["video"]))
    assert {"index/video.json", "index/audio.json"} <= {
        name for name, content in files().items() if content != after[name]
    }


def test_check_gives_statistics_and_leaves_the_workspace_alone(shop, monkeypatch, capsys):
    assert command(monkeypatch, shop.folder, "check") is None
    printed = capsys.readouterr().out
    (line,) = [line.split() for line in printed.splitlines() if line.startswith("joy")]
    # 8 clips of 3 words, 12 times "very" and 4 times "today": 5 distinct words in 40.
    assert (line[1], line[-6:]) == ("8", ["10", "64x48", "8", "40", "5.0", "0.125"])
    assert not shop.project.features.exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fusion: hadamrd", "Did you mean 'hadamard'"),
        ("frames: {cuont: 3}", "Did you mean 'count'"),
        ("audio: [wisper]", "Did you mean 'whisper'"),
        ("seeds: 0", "seeds can't be 0"),
        ("extractors: {mine: {model: x}}", "needs `like`"),
        ("data: nowhere", "no folder"),
        ("video: [", "not valid YAML"),
    ],
)
def test_bad_params_are_refused_in_a_line_before_any_work(tmp_path, monkeypatch, line, message):
    (tmp_path / "params.yaml").write_text(line)
    error = command(monkeypatch, tmp_path, "ingest")
    assert message in error
    assert "\n" not in error
    assert not (tmp_path / "features").exists()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"video": ["facenet"]}, r"facenet_weights\.pth\nand save it as .*home"),
        ({"frames.detector": "yunet"}, r"yunet_2023mar\.onnx"),
        ({"text": ["glove"]}, r"glove\.42B\.300d\.zip"),
        ({"audio": ["yamnet"]}, "tfhub"),
        ({"extractors.xlmr.model": "./nowhere"}, r"no config\.json"),
    ],
)
def test_missing_weights_stop_ingest_and_say_what_to_get(shop, monkeypatch, params, message):
    monkeypatch.setenv("DEEPFACE_HOME", str(shop.folder / "home"))
    with pytest.raises(UserError, match=message):
        ingest.run(shop.project, shop.set(params).settings)


def test_params_yaml_names_every_setting_and_reads_dvcs_numbers(tmp_path):
    from ruamel.yaml import YAML

    written = YAML(typ="safe").load(ROOT / "params.yaml")
    for name, value in Settings().model_dump().items():
        assert not isinstance(value, dict) or value.keys() <= written[name].keys()
        assert name in written
    (tmp_path / "params.yaml").write_text("training: {learning_rate: 1e-06}")
    assert load(tmp_path / "params.yaml").training.learning_rate == 0.000001


def test_the_demo_is_synthetic_repeatable_and_overwrites_nothing(tmp_path, tiny):
    indexes = []
    for shop in (Workshop(tmp_path / name, tiny) for name in "ab"):
        (shop.folder / "demo").mkdir()
        (shop.folder / "demo" / "notes.txt").write_text("mine")
        ingest.run(shop.project, shop.settings)
        next(shop.project.store.rglob("*.mp4")).write_bytes(b"damaged" + shop.folder.name.encode())
        ingest.run(shop.project, shop.settings)
        assert [path.read_text() for path in (shop.folder / "demo").iterdir()] == ["mine"]
        assert json.loads((shop.project.index / "corpus.json").read_text())["synthetic"]
        indexes.append((shop.project.index / "video.json").read_text())
    assert indexes[0] == indexes[1]
