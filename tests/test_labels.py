"""Labels for regression and multilabel tasks, and the columns that are kept beside them."""

import numpy as np
import pytest

import media
from emofuse.cache import precomputed
from emofuse.corpus import audit, splits
from emofuse.corpus.clips import Clip
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import read_clips
from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.settings import Settings
from emofuse.settings.corpus import CorpusSettings, SplitSettings
from projects import Workshop
from surveys import survey


def labels(folder, task, header, *cells, **settings):
    rows = [f"text\t{header}", *(f"line {n}\t{cell}" for n, cell in enumerate(cells))]
    (folder / "manifest.tsv").write_text("\n".join(rows), "utf-8")
    return [clip.label for clip in read_clips(Folder(folder, CorpusSettings(**settings), task=task), "manifest")]


def test_numbers_are_read_as_people_type_them(tmp_path):
    typed = ("2,4", "\u22120,5", "\u2013 1", "+3", "'-2", "1,667", ".5", "2.", "-0.0", "1E-02", "", "NA")
    read = ["2.4", "-0.5", "-1", "3", "-2", "1.667", "0.5", "2", "0", "0.01", "", ""]
    assert labels(tmp_path, "regression", "label", *typed, labels={"NA": ""}) == read


def test_several_targets_are_named_or_found_by_their_usual_names(tmp_path):
    both = ["valence=3;arousal=2.5", ""]
    assert labels(tmp_path, "regression", "Arousal\tValence\tage", "2,5\t3\t30", "\t\t31") == both
    assert labels(tmp_path, "regression", "v\ta", "3\t2", columns={"label": ["a", "v"]}) == ["a=2;v=3"]
    assert labels(tmp_path, "regression", "v\ta", "3\t2", columns={"label": ["a"]}) == ["2"]


@pytest.mark.parametrize(
    "cell", ["Joy;anger", "anger, joy", "joy|anger|joy", "['joy', 'anger']", "anger joy", "joy+anger"]
)
def test_a_cell_holds_several_classes(tmp_path, cell):
    found = labels(tmp_path, "multilabel", "label", cell, "joy", "anger", "very sad", "None", "[]", "")
    assert found == ["anger;joy", "joy", "anger", "very sad", "none", "none", ""]


def test_a_column_for_each_class_holds_flags_or_intensities(tmp_path):
    cells = ("1\t0", "0,33\t2", "0\t0.0", "\tx", "TRUE\tFALSE", "\t")
    assert labels(tmp_path, "multilabel", "joy\ttrust", *cells) == ["joy", "joy;trust", "none", "trust", "joy", ""]


def test_the_label_map_applies_to_each_class(tmp_path):
    mapping = {"glee": "joy", "other": None, "neutral": "none"}
    found = labels(tmp_path, "multilabel", "label", "glee;joy", "other;fear", "other", "neutral", labels=mapping)
    assert found == ["joy", "fear", "none"]


@pytest.mark.parametrize(
    ("task", "table", "said"),
    [
        ("regression", ("label", "1", "high"), "row 3: the label 'high' is not a number"),
        ("regression", ("label", "1", "inf"), "row 3: .* not a number"),
        ("regression", ("label", "1.5", "1,250"), "row 3: .* could be 1.25 or 1250"),
        ("regression", ("valence\tarousal", "1\t2", "3\t"), "row 3: arousal is empty"),
        ("regression", ("label", "a=1;b=2", "a=1;c=2"), "row 3: its targets are a, c"),
        ("multilabel", ("joy\tfear", "1\t0", "1\tperhaps"), "row 3: fear is 'perhaps'"),
        ("multilabel", ("label", "joy", "[0, 1, 0]"), "row 3: .* names no classes"),
        ("classification", ("label", "2", "-0.8", "1.4"), "row 3: .*`task: regression`"),
        ("classification", ("valence\tarousal", "1\t2"), "`task: regression`"),
        ("classification", ("label", "joy", "fear", "joy; fear"), "row 4: .*`task: multilabel`"),
    ],
)
def test_a_label_that_does_not_suit_the_task_is_refused_with_its_row(tmp_path, task, table, said):
    with pytest.raises(UserError, match=said):
        labels(tmp_path, task, *table)


def test_codes_and_names_with_commas_stay_classes(tmp_path):
    for cells in (["-1", "0", "1.0"], ["sad, quiet", "sad", "joy"]):
        assert labels(tmp_path, "classification", "label", *cells) == cells
    assert labels(tmp_path, "classification", "label", "0.5", "0", labels={"0.5": "high"}) == ["high", "0"]


def test_folds_spread_high_scores_and_rare_classes_evenly():
    scores = [Clip(f"{n:02}", f"{n * n / 10}") for n in range(60)]
    folds = [row.fold for row in splits.assign(scores, {}, SplitSettings(), "regression")[40:]]
    assert {folds.count(fold) for fold in "01234"} == {4}
    sets = [Clip(f"{n:02}", f"c{n % 6}{';rare' * (n < 5)}") for n in range(60)]
    assert len({row.fold for row in splits.assign(sets, {}, SplitSettings(), "multilabel")[:5]}) == 5


def test_recordings_with_one_score_each_stay_whole():
    clips = [Clip(f"{n:02}", f"{n // 6}.5") for n in range(60)]
    ties = {"recording": [[clip.id for clip in clips[n : n + 6]] for n in range(0, 60, 6)]}
    rows = splits.assign(clips, ties, SplitSettings(folds=20), "regression")
    assert len({(row.label, row.fold) for row in rows}) == 10


def test_the_audit_suits_the_task():
    scores = [Clip(f"{n}", f"{n % 5}") for n in range(30)] + [Clip("odd", "99")]
    assert [problem.id for problem in audit.label_problems(scores, "regression")] == ["odd"]
    sets = [Clip(f"{n}", "anger;sadness") for n in range(9)] + [Clip("a", "anger"), Clip("odd", "anger;sadnes")]
    assert [problem.id for problem in audit.label_problems(sets, "multilabel")] == ["odd"]


@pytest.mark.parametrize(
    ("task", "label", "leak"),
    [
        ("regression", lambda n: f"a={n % 7};b={n / 3}", lambda n: round(5 - n / 9, 2)),
        ("multilabel", lambda n: f"c{n}{';joy' * (n % 3 > 0)}", lambda n: n % 3),
    ],
)
def test_a_part_of_the_label_among_supplied_features_is_refused(tmp_path, task, label, leak):
    noise = np.random.default_rng(0).normal(size=40)
    rows = "".join(f"{n},{noise[n]},{int(n == 3)},{leak(n)}\n" for n in range(40))
    (tmp_path / "x.csv").write_text(f"id,fine,sparse,leak\n{rows}")
    settings = Settings().changed({"data": ".", "extractors.x": {"modality": "video", "file": "x.csv"}})
    spec, given = registry.known(settings)["x"], {str(n): label(n) for n in range(40)}
    with pytest.raises(UserError, match="'leak' is fixed by the label"):
        precomputed.survey(spec, tmp_path, settings.corpus, given, task)


def test_other_columns_are_kept_apart_from_what_training_reads(tmp_path):
    rows = [{"id": f"{9 - n}", "text": f"line {n}", "label": f"{n / 2}", "Gender": "FM"[n % 2]} for n in range(8)]
    shop = Workshop(tmp_path, {"data": "corpus", "task": "regression", "video": [], "audio": [], "text": ["ngrams"]})
    media.write_manifest(tmp_path / "corpus", rows)
    facts = survey(shop)
    assert facts.columns == {"Gender": list("MFMFMFMF")}
    assert facts.tables()["By target"][1] == [["value", "all", "8", "0", "1.75", "3.5", "1.75", "1.146"]]
    folds = (shop.project.folds / "labels.json").read_bytes()
    media.write_manifest(tmp_path / "corpus", [row | {"Gender": "X"} for row in rows])
    assert survey(shop).columns == {"Gender": ["X"] * 8}
    assert (shop.project.folds / "labels.json").read_bytes() == folds
