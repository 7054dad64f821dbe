"""The default params on real corpora."""

import pytest

from emofuse.corpus import index
from emofuse.stages import ingest
from projects import Workshop

pytestmark = pytest.mark.slow


def test_javanese_is_scored_with_speakers_apart(corpora, tmp_path):
    shop = Workshop(tmp_path, {"data": str(corpora / "javanese")})
    metrics = shop.everything()
    assert metrics["fusion"]["clips"] == 240
    assert metrics["fusion"]["weighted_f1"] >= 0.6 and metrics["mnn"]["weighted_f1"] >= 0.55
    assert len({(row["speaker"], row["fold"]) for row in shop.table("predictions")}) == 10


@pytest.mark.parametrize(
    ("name", "layout", "clips", "tested"),
    [("ravdess", "ravdess", 1440, 1440), ("meld", "meld", 13708, 2610), ("bemoc", "manifest", 6243, 625)],
)
def test_a_corpus_is_ingested_whole(corpora, tmp_path, tiny, capsys, name, layout, clips, tested):
    shop = Workshop(tmp_path, tiny | {"data": str(corpora / name), "layout": layout})
    ingest.run(shop.project, shop.settings)
    rows = index.read_rows(shop.project.index)
    assert (len(rows), sum("s" in row.roles for row in rows)) == (clips, tested)
    assert name != "bemoc" or "94 share their text" in capsys.readouterr().out
