"""Several annotators: their columns, the majority, ties and agreement."""

import re

import pytest
from sklearn.metrics import cohen_kappa_score

import media
from annotating import Client, Tab, command, ingested
from emofuse.corpus.agreement import kappas
from projects import command as emofuse


def vote(user, label, row=0):
    return user.edit(user.rows()[row], label=label)


def test_the_label_is_the_majoritys_and_a_tie_has_none(folder, manifest):
    ann, bo, cy = (Client(folder, name) for name in ("Ann", "bo", "মিনা"))
    ann.add(label="joy")
    assert ingested(folder)[0].label == "joy" and bo.rows()[0]["label"] == "" and bo.rows()[0]["votes"] == {}
    disagreed = vote(bo, "fear")
    assert ingested(folder)[0].label == ""
    vote(cy, "fear")
    (row,) = media.read_csv(manifest)
    assert [row[title] for title in ("label", "annotator:ann", "annotator:bo", "annotator:মিনা")] == [
        "fear",
        "joy",
        "fear",
        "fear",
    ]
    assert ingested(folder)[0].extra == {}
    bo.undo(disagreed)
    assert ingested(folder)[0].label == "" and [user.rows()[0]["label"] for user in (ann, bo, cy)] == [
        "joy",
        "",
        "fear",
    ]


def test_an_annotator_takes_away_no_label_but_their_own(folder):
    ann, bo = Client(folder, "ann"), Client(folder, "bo")
    added = ann.add(label="joy")
    assert "Others have labelled" in bo.delete(bo.rows()[0])["error"]
    vote(bo, "fear")
    assert "error" in ann.undo(added)
    ann.delete(ann.rows()[0])
    assert ingested(folder)[0].label == "fear"
    bo.delete(bo.rows()[0])
    assert bo.rows() == []


def test_a_label_without_a_name_counts_as_a_vote_and_a_settled_tie_stands(folder):
    judge, ann = Client(folder), Client(folder, "ann")
    judge.add(label="joy")
    vote(ann, "fear")
    assert judge.rows()[0]["votes"] == {"unnamed": "joy", "ann": "fear"} and ingested(folder)[0].label == ""
    vote(judge, "fear")
    vote(Client(folder, "bo"), "anger")
    assert ingested(folder)[0].label == "fear"


def test_a_second_annotator_goes_through_the_ranges_blind(folder, browser_page):
    for start in (1, 4):
        Client(folder, "ann").add(start, "joy")
    with command(folder, "--annotator", "bo") as address:
        tab = Tab(browser_page, address)
        assert "joy" not in browser_page.inner_html("#ranges")
        tab.press(".", "3", ".", "2")
        tab.press("Home", "u")
        tab.says("no later range to label")
    assert [clip.label for clip in ingested(folder)] == ["joy", ""]


def test_kappa_follows_its_definition():
    ann, bo, cy = "aabbbcca", "abbbacca", "aabbbcbb"
    clips = [{"ann": a, "bo": b, "cy": c} for a, b, c in zip(ann, bo, cy, strict=True)]
    rows = {row[0]: row for row in kappas([*clips, {"ann": "a"}])}
    assert rows["ann and bo"][1:] == ("Cohen", 8, "75.0", f"{cohen_kappa_score(list(ann), list(bo)):.3f}")
    observed = sum((a == b) + (a == c) + (b == c) for a, b, c in zip(ann, bo, cy, strict=True)) / 24
    chance = sum(((ann + bo + cy).count(label) / 24) ** 2 for label in "abc")
    assert float(rows["any 3"][4]) == pytest.approx((observed - chance) / (1 - chance), abs=5e-4)
    assert kappas([{"ann": "a", "bo": "a"}]) == [("ann and bo", "Cohen", 1, "100.0", "undefined")]
    assert kappas([{"ann": "a", "bo": "b"}])[0][4] == "0.000"


def test_check_gives_the_agreement_and_lists_the_ties(shop, monkeypatch, capsys):
    rows = [
        row | {"annotator:ann": row["label"], "Annotator: Bo": row["label"].title()}
        for row in media.read_csv(shop.folder / "corpus" / "manifest.csv")
    ]
    rows[0] |= {"label": "", "Annotator: Bo": "joy"}
    rows[1] |= {"label": "sadness"}
    media.write_manifest(shop.folder / "corpus", [{name: row[name] for name in row if name != "video"} for row in rows])
    assert emofuse(monkeypatch, shop.folder, "check") is None
    said = capsys.readouterr().out
    kappa = cohen_kappa_score([row["annotator:ann"] for row in rows], [row["Annotator: Bo"].lower() for row in rows])
    assert float(re.search(r"ann and bo +Cohen +24 +95.8 +(.*)", said)[1]) == pytest.approx(kappa, abs=1e-3)
    assert "tie, so it is unlabelled ('ann: anger, bo: joy') [s0-anger-0]" in said
    assert "most annotators chose 'anger' [s0-anger-1]" in said and "Not read: columns" not in said
