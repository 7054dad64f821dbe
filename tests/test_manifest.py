import csv
import datetime
import io
import unicodedata

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emofuse import limits
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import manifest, read_clips
from emofuse.corpus.times import parse_time
from emofuse.errors import UserError
from emofuse.settings.corpus import CorpusSettings

CLEAN = 'id,text,label,split,start\n007,"Oh, no",joy,train,1.5\n8,NA,anger,dev,\n9,আমি ভালো,joy,test,62\n'


def read(folder, content=None, name="manifest.csv", **settings):
    if content is not None:
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_clips(Folder(folder, CorpusSettings(**settings)), "manifest")


def test_values_are_kept_as_typed(tmp_path):
    clips = read(tmp_path, CLEAN + "10,None,joy,train,\n11,null,joy,train,\n")
    assert {c.id: c.text for c in clips} == {"007": "Oh, no", "8": "NA", "9": "আমি ভালো", "10": "None", "11": "null"}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("1.5", "1.5E+00").replace("anger", "ａnger.") + "Total,,,,63.5\n",
        "id;text;label;split;start\n007;Oh, no;joy;train;1,5\n8;NA;anger;dev;\n9;আমি ভালো;joy;test;62\n",
        "id\ttext\tlabel\tsplit\tstart\n007\tOh, no\tjoy\ttrain\t1.5\n8\tNA\tanger\tdev\n9\tআমি ভালো\tjoy\ttest\t62",
        "sep=,\nMy corpus, spring\n,,,,\n" + CLEAN.replace("\n8", "\n\n,,,,\n8") + "Exported today\n",
        ' ID , Text ,LABEL,Split ,start,,\n007 , "Oh, no" , Joy ,TRAIN, 0:01.5,,\n'
        "8,NA,ANGER,validation,,,\n9,আমি ভালো,JOY,Test,00:01:02,,\n",
        CLEAN.replace("\n8", "\nid,text,label,split,start\n8").replace("dev", "val"),
        'id,text,label,split,start\n9,আমি ভালো,joy,test,62\n8,NA,anger,valid,\n007,"Oh, no",joy,train,1.5\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    assert read(tmp_path, content) == read(tmp_path, CLEAN)


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    expected = read(tmp_path, CLEAN)
    (tmp_path / "manifest.csv").unlink()
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["Title"],
        [],
        CLEAN.split()[0].split(","),
        [7, "Oh, no", "joy", "train", 1.5],
        [8.0, "NA", "anger", "dev"],
    ):
        sheet.append(row)
    sheet.append([9, "আমি ভালো", "joy", "test", datetime.time(0, 1, 2)])
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "manifest.xlsx")
    assert read(tmp_path) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_and_never_guessed(tmp_path, encoding):
    content = "text,label\ncafé,joy\n".encode(encoding)
    with pytest.raises(UserError, match=r"corpus\.encoding"):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding)[0].text == "café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text,label\na,x,joy\n\na,y,joy\n", "row 4: 'a' is already row 2"),
        ("text,label,split\nx,joy,trian\n", "row 2: 'trian' is not a split. Did you mean 'train'"),
        ("text,label,split\nx,joy,train\ny,joy,\n", "row 3: no split"),
        ("text,emotion\nx,joy\n", "row 1: no 'label' column"),
        ("id,label\nx,joy\n", "no video, audio or text column"),
        ("text,label,Label\nx,a,b\n", "two columns are named"),
        ("text,label\nOh, no,joy\n", "row 2: more cells"),
        ('text,label\n"Oh no,joy\nfine,joy\n', "row 2: a cell opens with a quote"),
        ("audio,label,start,end\na.wav,joy,5,2\n", "row 2: end"),
        ('audio,label,start\na.wav,joy,"1,500"\n', "could be 1.500 or 1500"),
        ("audio,label,start\na.wav,joy,soon\n", "row 2: start 'soon' is not a time"),
        ("text,label,turn\nx,joy,first\n", "row 2: turn"),
        ("text,label,actor,subject\nx,joy,1,a\ny,joy,2,b\nz,joy,1,b\n", "is 'actor' or 'subject' the speaker column"),
        ("text,label,speaker\na,joy,ann\nb,joy,\nc,joy,bo\nd,joy,\n", "row 3: no speaker.*Rows without: 3, 5"),
        ("text,label,fold\na,joy,1\nb,joy,\n", "row 3: no fold"),
        ("text,label\na,#N/A\n", "row 2: the 'label' cell holds the spreadsheet error"),
        ("a,joy\ntext,label\nb,joy\n", "row 1: a clip stands above the header"),
        ('so glad\tjoy\n"No" she said\tanger\n', "no header"),
        ("", "is empty"),
    ],
)
def test_an_error_names_the_file_and_row(tmp_path, content, message):
    with pytest.raises(UserError, match=rf"manifest\.csv.*{message}"):
        read(tmp_path, content)


def test_columns_are_mapped_and_labels_merged_or_dropped(tmp_path):
    content = "Utterance,Emotion,label\na,Calm,1\nb,neutral,2\nc,other,3\n"
    clips = read(
        tmp_path, content, columns={"text": "utterance", "label": "Emotion"}, labels={"calm": "Neutral", "other": None}
    )
    assert [(clip.text, clip.label) for clip in clips] == [("a", "neutral"), ("b", "neutral")]
    with pytest.raises(UserError, match="Did you mean 'calm'"):
        read(tmp_path, columns={"text": "utterance", "label": "Emotion"}, labels={"clam": None})


def test_a_bangla_label_is_one_class_in_either_normal_form(tmp_path):
    assert (
        len({clip.label for clip in read(tmp_path, f"text,label\na,ক্রোধ\nb,{unicodedata.normalize('NFD', 'ক্রোধ')}\n")})
        == 1
    )


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MANIFEST_ROWS", 2)
    with pytest.raises(UserError, match="limit of 2 rows"):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("75.5", 75.5),
        ("1:15.5", 75.5),
        ("01:00:15,500", 3615.5),
        ("2 s", 2),
        ("1,201.5", 1201.5),
        ("1.201,5", 1201.5),
        ("1\xa0201,5", 1201.5),
        ("１．５", 1.5),
    ],
)
def test_times(cell, seconds):
    assert parse_time(cell) == seconds


TEXTS = st.text(st.sampled_from(list("ab ,;\"\t\n'আো😀")), min_size=1).map(lambda text: f"x{text}".strip())


@given(
    st.lists(TEXTS, min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, texts, delimiter, quoting):
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows(
        [("text", "label"), *((text, "joy") for text in texts)]
    )
    assert [clip.text for clip in read(tmp_path_factory.mktemp("manifest"), content.getvalue())] == texts


def test_labels_may_be_mapped_by_one_json_string(tmp_path):
    assert read(tmp_path, "text,label\na,very happy\n", labels='{"very happy": "joy"}')[0].label == "joy"


def workbook(folder, change=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
    book.active = sheet
    change(sheet)
    book.save(folder / "manifest.xlsx")


def said(*texts):
    return [["text", "label", "speaker"], *([text, "joy", "ann"] for text in texts)]


def test_a_hidden_sheet_is_passed_over_and_two_visible_ones_are_named(tmp_path):
    workbook(tmp_path, old=said("stale"), counts=[["speaker", "label", "n"], ["ann", "joy", 1]], new=said("fresh"))
    assert [clip.text for clip in read(tmp_path)] == ["fresh"]
    workbook(tmp_path, spring=said("a"), autumn=said("b"))
    with pytest.raises(UserError, match=r"'spring' and 'autumn'.*corpus\.sheet"):
        read(tmp_path)
    assert [clip.text for clip in read(tmp_path, sheet="Autumn")] == ["b"]


def test_merged_cells_are_filled(tmp_path):
    workbook(tmp_path, lambda sheet: sheet.merge_cells("C2:C4"), clips=said("a", "b", "c"))
    assert [clip.speaker for clip in read(tmp_path)] == ["ann"] * 3


@pytest.mark.parametrize(
    ("cell", "value", "form", "message"),
    [
        ("D2", datetime.time(0, 1), "h:mm", r"cell D2 \(end\) shows 0:01"),
        ("D2", 1 / 86400, "General", "fraction of a day"),
        ("B2", "#N/A", "General", r"cell B2 \(label\) holds the spreadsheet error #N/A"),
        ("A2", "#NAME?", "General", r"cell A2 \(text\) holds"),
        ("B2", "=LOWER(E2)", "General", r"cell B2 \(label\) is a formula"),
    ],
)
def test_a_cell_that_excel_garbled_is_named(tmp_path, cell, value, form, message):
    def change(sheet):
        sheet["D1"], sheet[cell] = "end", value
        sheet[cell].number_format = form

    workbook(tmp_path, change, clips=said("a"))
    with pytest.raises(UserError, match=f"row 2: .*{message}"):
        read(tmp_path)


QUOTING = ['"Listen to me', "one", "two, three", 'that is all"', "last"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_quotation_over_several_rows_loses_none(tmp_path, order):
    rows = [("text", "label")[::order], *((text, "ab"[n % 2])[::order] for n, text in enumerate(QUOTING))]
    assert [clip.text for clip in read(tmp_path, "".join("\t".join(row) + "\n" for row in rows))] == QUOTING
    with pytest.raises(UserError, match="row 2: a quote opens here and closes in row 5"):
        read(tmp_path, "".join(",".join(row) + "\n" for row in rows))


def test_a_cell_of_several_lines_is_one_cell(tmp_path):
    content = 'id,label,text\n1,joy,"Well, well, well\nyes, no, maybe"\n2,fear,no\n'
    assert [clip.text for clip in read(tmp_path, content)] == ["Well, well, well\nyes, no, maybe", "no"]


@pytest.mark.parametrize(
    ("title", "field"),
    [
        *((title, "speaker") for title in ("actor", "Participant", "spk", "speaker_id", "Subject ID")),
        *((title, "split") for title in ("set", "partition", "fold")),
        ("session", "dialogue"),
        ("fold", "fold"),
        ("kfold", "fold"),
    ],
)
def test_a_column_under_another_usual_title_is_used(tmp_path, title, field):
    values = ["train", "test"] if field == "split" else ["1", "2"]
    content = f"text,label,{title}\n" + "".join(f"x,joy,{value}\n" for value in values)
    assert [getattr(clip, field) for clip in read(tmp_path, content)] == values
    assert [getattr(clip, field) for clip in read(tmp_path, columns={field: None})] == ["", ""]


def test_a_speaker_is_one_person_however_the_name_was_retyped(tmp_path):
    names = ["01", "01", "1", "1.0", "10", "Ann Lee", "ann_lee"]
    clips = read(tmp_path, "text,label,speaker\n" + "".join(f"x,joy,{name}\n" for name in names))
    assert [clip.speaker for clip in clips] == ["01"] * 4 + ["10"] + ["ann lee"] * 2


def test_clips_to_predict_need_no_labels_and_keep_their_order(tmp_path):
    (tmp_path / "new.csv").write_text("id,text\nb,Hello\na,Bye\n")
    clips = manifest.read_unlabelled(tmp_path / "new.csv", CorpusSettings(columns={"label": "Emotion"}))
    assert [(clip.id, clip.text) for clip in clips] == [("b", "Hello"), ("a", "Bye")]
