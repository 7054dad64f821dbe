"""Projects with `corpora`."""

from collections import Counter

import pytest

import media
from emofuse.errors import UserError
from emofuse.prepare.preparation import Preparation
from projects import Workshop, command
from surveys import survey

TEXT = {"video": [], "audio": [], "text": ["ngrams"], "splits.folds": 2, "seeds": 1, "training.epochs": 2}


def corpus(folder, name, classes=("joy", "anger"), split=False, **settings):
    """24 clips of 6 speakers, with the same ids and speakers in every corpus."""
    rows = [
        {"id": f"{n:02}", "text": f"{name} {n}", "label": classes[n % len(classes)], "speaker": f"s{n // 4}"}
        | ({"split": ("train", "train", "train", "train", "dev", "test")[n // 4]} if split else {})
        for n in range(24)
    ]
    media.write_manifest(folder / name, rows)
    return {name: {"data": name, **settings}}


def facts_of(folder, corpora, **params):
    return survey(Workshop(folder, TEXT | {"corpora": corpora} | params))


def test_pooled_corpora_keep_their_names_apart_and_share_every_fold(tmp_path):
    corpora = corpus(tmp_path, "a", split=True) | corpus(tmp_path, "b", ("glee", "anger"), labels={"glee": "joy"})
    facts = facts_of(tmp_path, corpora)
    assert len({row.id for row in facts.rows}) == 48 and len({row.speaker for row in facts.rows}) == 12
    assert facts.columns["corpus"] == [row.corpus for row in facts.rows] == [*"a" * 24, *"b" * 24]
    assert set(Counter((row.corpus, row.fold) for row in facts.rows).values()) == {12}
    said = " ".join(facts.closing_lines())
    assert "The split of a is not used" in said and "All corpora have the same classes" in said


def test_pooled_corpora_that_all_have_a_split_keep_it(tmp_path):
    rows = facts_of(tmp_path, corpus(tmp_path, "a", split=True) | corpus(tmp_path, "b", split=True)).rows
    assert {row.speaker for row in rows if row.roles == "s"} == {"a/s5", "b/s5"}


def test_a_corpus_that_is_switched_off_is_not_read(tmp_path):
    corpora = corpus(tmp_path, "a") | {"b": {"data": "nowhere", "use": "none"}}
    assert {row.corpus for row in facts_of(tmp_path, corpora, **{"corpus.labels": {"calm": None}}).rows} == {"a"}


def test_a_test_corpus_is_only_scored_and_its_other_classes_are_named(tmp_path):
    corpora = corpus(tmp_path, "a", ("joy", "anger", "calm"), split=True)
    corpora |= corpus(tmp_path, "b", ("joy", "anger", "fear", "other"), use="test")
    corpora |= corpus(tmp_path, "c", split=True, use="test")
    facts = facts_of(tmp_path, corpora, **{"corpus.labels": {"other": None}})
    roles = Counter((row.corpus, row.roles) for row in facts.rows)
    assert roles == {("a", "t"): 16, ("a", "d"): 4, ("b", "s"): 18, ("c", "s"): 4}
    said = " ".join(facts.closing_lines())
    assert "Trained on a, and scored on all of b and the test split of c." in said
    assert "No training corpus has fear, so 6 clips of b count as errors" in said and "No clip of b is calm" in said


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"classes": ("x", "y"), "use": "test"}, r"none is among.*corpora\.b\.labels"),
        ({"labels": {"jyo": None}}, r"(?s)names 'jyo'.*corpora\.b"),
        ({"use": "train"}, "every corpus has `use: train`"),
        ({"data": "nowhere"}, r"(?s)no folder.*corpora\.b"),
    ],
)
def test_corpora_that_cannot_be_joined_say_why(tmp_path, second, said):
    with pytest.raises(UserError, match=said):
        facts_of(tmp_path, corpus(tmp_path, "a", use="train") | corpus(tmp_path, "b", **second))


def test_media_that_was_read_alone_is_not_read_again(tmp_path, monkeypatch):
    for number, name in enumerate(f"{c}/{s}a01{e}a.wav" for c in "ab" for s in ("03", "08", "09") for e in "WF"):
        media.wav(tmp_path / name, media.voice(0.3, 110 + 23 * number))
    shop = Workshop(tmp_path, {"video": [], "text": [], "waveforms.gating": 0, "layout": "emodb"})
    for name in "ab":
        survey(shop.set({"data": name}))
    monkeypatch.setattr(Preparation, "prepare", None)
    facts = survey(shop.set({"corpora": {name: {"data": name, "layout": "emodb"} for name in "ab"}}))
    assert len(facts.facts["audio"]) == 12


def test_each_corpus_supplies_its_features_and_one_may_only_train(tmp_path, monkeypatch, capsys):
    corpora = corpus(tmp_path, "a") | corpus(tmp_path, "b", use="train")
    (tmp_path / "a" / "x.csv").write_text("id,p,q\n" + "".join(f"{n:02},{n},{n % 5}\n" for n in range(24)))
    (tmp_path / "b" / "x.csv").write_text("id,q,p\n" + "".join(f"{n:02},{n % 5},{n + 100}\n" for n in range(24)))
    params = {"corpora": corpora, "text": ["x"], "extractors.x": {"modality": "text", "file": "x.csv"}}
    shop = Workshop(tmp_path, TEXT | params)
    assert shop.everything()["text"]["clips"] == 24
    assert shop.features("x")["b/07"].tolist() == [[107, 2]]
    assert command(monkeypatch, tmp_path, "check") is None
    assert "b, x: 2 features for 24 of 24 clips" in capsys.readouterr().out
