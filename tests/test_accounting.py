"""Every row, column, sheet and file is used or accounted for."""

import shutil

import pytest

import media
from emofuse.corpus import index
from emofuse.errors import UnusableError
from emofuse.files import read_json
from emofuse.prepare import waveforms
from emofuse.stages import ingest, prepare
from projects import ROOT, Workshop, command, new_project, shell
from surveys import survey

EMOTIONS = ("joy", "sadness")
LINES = [{"text": f"line {n}", "label": EMOTIONS[n % 2], "speaker": f"s{n // 4}"} for n in range(24)]
LIGHT = {"data": "corpus", "frames.crop_faces": False, "waveforms.gating": 0}


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Run `emofuse check` on the corpus, or on these rows, and return all that it says."""

    def run(rows=None, **params):
        if rows:
            media.write_manifest(tmp_path / "corpus", rows)
        Workshop(tmp_path, LIGHT | params)
        error = command(monkeypatch, tmp_path, "check")
        return capsys.readouterr().out + (error or "")

    return run


def sounds(folder, names, seconds=0.5):
    for number, name in enumerate(names):
        media.wav(folder / "corpus" / name, media.voice(seconds, 110 + 23 * number))


def test_a_clean_corpus_has_no_problems_and_says_what_was_not_read(check, tmp_path):
    (tmp_path / "corpus").mkdir()
    for name in ("stray.wav", "notes.pdf"):
        (tmp_path / "corpus" / name).touch()
    said = check([row | {"session": "1", "age": "30"} for row in LINES])
    assert "Read 24 rows of manifest.csv: text, label, speaker." in said
    assert "Kept for subgroups: 'session', 'age'." in said
    assert "no clip uses (1): stray.wav" in said and "other files (1): notes.pdf" in said
    assert "No problems found" in said


def test_a_corpus_with_no_speakers_says_so_on_the_scores_line(tmp_path):
    media.write_manifest(tmp_path / "corpus", [{"text": row["text"], "label": row["label"]} for row in LINES])
    assert survey(Workshop(tmp_path, LIGHT)).caveats == ["speakers may overlap: none are named"]


def test_scripted_sentences_are_counted_fold_by_fold(tmp_path):
    rows = [row | {"text": f"I feel {row['label']}"} if n % 4 < 2 else row for n, row in enumerate(LINES)]
    rows[2]["text"] = rows[3]["text"] = "said twice, by one speaker"
    media.write_manifest(tmp_path / "corpus", [row | {"id": f"{n:02}"} for n, row in enumerate(rows)])
    facts = survey(Workshop(tmp_path, LIGHT))
    assert facts.repeated == {f"{n:02}" for n in range(24) if n % 4 < 2}
    assert facts.caveats == ["12 test clips repeat a training text"]
    assert len({row.group for row in facts.rows}) == 6


def test_a_misspelt_label_and_identical_files_with_two_labels_are_named(check, tmp_path):
    sounds(tmp_path, [f"{n}.wav" for n in range(12)])
    shutil.copyfile(tmp_path / "corpus" / "0.wav", tmp_path / "corpus" / "1.wav")
    rows = [row | {"audio": f"{n}.wav"} for n, row in enumerate(LINES[:12])]
    rows[3]["label"] = rows[5]["label"] = "sadnes"
    rows[6]["label"] = "NA"
    said = check(rows)
    assert "'na' is read as a class" in said
    assert "'sadnes' is a class of its own beside 'sadness'" in said
    assert "'joy', but its copy '1.wav' is 'sadness'" in said


def test_unlike_classes_are_not_called_misspellings(check):
    labels = ["happy"] * 12 + ["unhappy"] * 3 + ["class1"] * 7 + ["class10"] * 2
    assert "No problems found" in check([row | {"label": label} for row, label in zip(LINES, labels, strict=True)])


def test_a_column_of_paths_is_read_or_named(check, tmp_path):
    rows = [{"file": f"{n}.wav", "emotion": row["label"], "text": row["text"]} for n, row in enumerate(LINES[:6])]
    mapped = {"corpus.columns": {"label": "emotion"}}
    assert "the column 'file' names media files, such as 0.wav" in check(rows, **mapped)
    sounds(tmp_path, [row["file"] for row in rows])
    said = check(**mapped)
    assert "'file' as audio" in said and "waveforms: 6 ready" in said


def test_paths_that_lead_nowhere_name_the_first_and_where_it_was_sought(check, tmp_path):
    sounds(tmp_path, ["clips/0.wav"])
    said = check([{"audio": f"{n}.wav", "label": EMOTIONS[n % 2]} for n in range(6)])
    assert f"'0.wav', was looked for at {tmp_path / 'corpus' / '0.wav'}. There is a file clips/0.wav" in said


def test_each_kind_of_problem_takes_one_line(check):
    said = check(LINES + [{"text": f"context {n}", "speaker": "s0"} for n in range(500)])
    (line,) = [line for line in said.splitlines() if "no label" in line]
    assert "label (500)" in line and len(said.splitlines()) < 30


def test_a_clip_much_shorter_than_its_row_or_its_words_is_listed(tmp_path):
    sounds(tmp_path, [f"{n}.wav" for n in range(6)], 0.4)
    rows = [row | {"id": n, "audio": f"{n}.wav", "speaker": n} for n, row in enumerate(LINES[:6])]
    rows[0] |= {"start": 0, "end": 9}
    rows[1] |= {"text": "word " * 30}
    media.write_manifest(tmp_path / "corpus", rows)
    assert [(p.id, p.problem) for p in survey(Workshop(tmp_path, LIGHT)).problems if p.modality == "length"] == [
        ("0", "its row says 9.0 s, but the clip lasts 0.4 s"),
        ("1", "30 words can't be said in the clip's 0.4 s"),
    ]


def test_supplied_features_stand_for_a_modality_without_media(check, tmp_path):
    rows = [{"id": f"c{n}", "label": row["label"], "speaker": row["speaker"]} for n, row in enumerate(LINES)]
    rows[0]["label"] = ""
    media.write_manifest(tmp_path / "corpus", rows)
    (tmp_path / "corpus" / "aus.csv").write_text("id,au1\n" + "".join(f"c{n},{n / 7}\n" for n in range(1, 24)))
    said = check(video=["aus"], extractors={"aus": {"modality": "video", "file": "aus.csv"}})
    assert "23 of 24 clips" in said and "not in aus.csv" in said and "Not read" not in said


def test_a_read_error_that_passes_is_tried_again_and_a_broken_file_changes_nothing(shop, monkeypatch):
    def repro():
        """Run `prepare` only if its inputs changed, as DVC does."""
        ingest.run(shop.project, shop.settings)
        inputs = {name: read_json(shop.project.index / name) for name in ("audio.json", "retries/waveforms.json")}
        if inputs not in seen:
            seen.append(inputs)
            prepare.run(shop.project, shop.settings, "audio")
        return [id for id, key, _ in index.read(shop.project.features / "prepared/waveforms/clips.json") if not key]

    def away(path, *more, real=waveforms.prepare):
        if path.name == "s0-joy-0.mp4":
            raise UnusableError("can't be read (Input/output error)")
        return real(path, *more)

    seen = []
    (shop.folder / "corpus" / "s1-joy-0.mp4").write_bytes(b"broken")
    with monkeypatch.context() as patch:
        patch.setattr(waveforms, "prepare", away)
        assert repro() == repro() == ["s0-joy-0", "s1-joy-0"] and len(seen) == 1
    assert repro() == repro() == repro() == ["s1-joy-0"] and len(seen) == 2


@pytest.mark.slow
def test_dvc_takes_up_a_clip_whose_file_was_briefly_away(tmp_path, tiny, small_corpus):
    def masked(*options):
        shell(shop.folder, "dvc", "repro", *options, "prepare@waveforms")
        return [id for id, key, _ in index.read(shop.project.features / "prepared/waveforms/clips.json") if not key]

    corpus = shutil.copytree(small_corpus, tmp_path / "corpus")
    shop = new_project(tmp_path / "project", tiny | {"data": str(corpus), "video": [], "text": []})
    shell(shop.folder, "dvc", "repro", "ingest")
    (corpus / "s0-joy-0.mp4").rename(tmp_path / "away")
    assert masked("--single-item") == ["s0-joy-0"]
    (tmp_path / "away").rename(corpus / "s0-joy-0.mp4")
    assert masked() == masked() == []


def test_a_corpus_that_holds_its_project_does_not_count_the_outputs(tmp_path):
    media.write_manifest(tmp_path, LINES)
    shop = Workshop(tmp_path, {"data": "."})
    survey(shop)
    assert survey(shop).summary["unread"] == []


def test_a_layout_of_ones_own_is_one_file(tmp_path):
    shutil.copytree(ROOT / "pipeline", tmp_path / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    source = """from emofuse.corpus.clips import Clip

def read(folder):
    lines = folder.watch("said.txt").read_text().splitlines()
    return [Clip(n, line[:1], text=line, speaker=n // 2) for n, line in enumerate(lines)]
"""
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "said.txt").write_text("".join(f"{'ab'[n % 2]}x {n}\n" for n in range(8)))
    Workshop(tmp_path, {"data": "corpus", "layout": "lines"})
    for width, label in ((1, "a"), (2, "ax")):
        (tmp_path / "pipeline/emofuse/corpus/layouts/lines.py").write_text(source.replace(":1", f":{width}"))
        assert f"\n{label}  " in shell(tmp_path, "python", "pipeline", "check", PYTHONDONTWRITEBYTECODE="1")
    wrong = shell(tmp_path, "python", "pipeline", "check", "-S", "layout=liens", check=False)
    assert "Did you mean 'lines'" in wrong.stderr
