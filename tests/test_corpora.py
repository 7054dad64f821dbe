"""The default params on real corpora."""

import numpy as np
import pytest

import emofuse
import media
from emofuse.files import read_json
from projects import Workshop
from surveys import survey

pytestmark = pytest.mark.slow


def test_javanese_is_scored_with_speakers_apart(corpora, tmp_path):
    shop = Workshop(tmp_path, {"data": str(corpora / "javanese")})
    metrics = shop.everything()
    assert metrics["fusion"]["clips"] == 240
    assert metrics["fusion"]["weighted_f1"] >= 0.6 and metrics["mnn"]["weighted_f1"] >= 0.55
    assert len({(row["speaker"], row["fold"]) for row in shop.table("predictions")}) == 10

    model, time = emofuse.load_model(shop.project.models), np.arange(48_000) / 16_000
    notes = 220 * 2 ** (np.array([0, 4, 7, 12, 7, 4])[(4 * time).astype(int) % 6] / 12)
    music = sum(np.sin(2 * np.pi * notes * k * time) / k for k in range(1, 6)) * np.exp(-8 * (time % 0.25))
    for sound in (np.sin(2 * np.pi * 440 * time), music / 2):
        media.wav(tmp_path / "odd.wav", 0.5 * sound)
        odd = model.predict(tmp_path / "odd.wav")
        assert (odd.label, odd.unfamiliar) == (None, ["audio"])
    strangers = sorted((corpora / "ravdess").rglob("*.flac"))[::72]
    assert not any(answer.unfamiliar for answer in model.predict_many(map(emofuse.Utterance, strangers)))


@pytest.mark.parametrize(
    ("name", "layout", "clips", "tested"),
    [("meld", "meld", 13708, 2610), ("bemoc", "manifest", 6243, 625)],
)
def test_a_corpus_is_ingested_whole(corpora, tmp_path, tiny, capsys, name, layout, clips, tested):
    shop = Workshop(tmp_path, tiny | {"data": str(corpora / name), "layout": layout})
    rows = survey(shop).rows
    assert (len(rows), sum("s" in row.roles for row in rows)) == (clips, tested)
    assert name != "bemoc" or "94 share their text" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "layout", "clips", "copies"),
    [
        ("javanese", "manifest", 240, []),
        # These two files of RAVDESS have the same bytes.
        ("ravdess", "ravdess", 1440, [["01-03-01-02-01-07", "01-03-01-02-02-07"]]),
    ],
)
def test_two_takes_of_a_sentence_are_never_copies(corpora, tmp_path, name, layout, clips, copies):
    shop = Workshop(tmp_path, {"data": str(corpora / name), "layout": layout})
    facts = survey(shop)
    assert sum("s" in row.roles for row in facts.rows) == clips and not facts.caveats
    assert [ids for path in shop.project.features.glob("prepared/*/copies.json") for ids in read_json(path)] == copies
