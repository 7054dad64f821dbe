"""Small imitations of published corpora, read with the params that the docs give."""

import json
import re

import pytest
from ruamel.yaml import YAML

from emofuse import settings
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import read_clips
from emofuse.errors import UserError
from projects import ROOT

BLOCKS = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "layouts.md").read_text("utf-8"))


def documented(word):
    return YAML(typ="safe").load(next(block for block in BLOCKS if word in block))


def read(root, files, **params):
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, "utf-8")
    chosen = settings.validate(params)
    return read_clips(Folder(root, chosen.corpus, task=chosen.task), chosen.layout)


def fields(clips, *names):
    return [tuple(getattr(clip, name) for name in names) for clip in clips]


@pytest.mark.parametrize(
    ("corpus", "files"),
    [
        ("TESS", {"OAF_Fear/OAF_up_fear.wav": "fearful o", "OA_up_sad.wav": "sad o", "YAF_up_ps.wav": "surprised y"}),
        (
            "SAVEE",
            {"ALL/JE_su15.wav": "surprised je", "AudioData/DC/sa01.wav": "sad dc", "AudioData/KL/a01.wav": "angry kl"}
            | {"JK/d01.wav": "disgust jk", "JK/f01.wav": "fearful jk", "JK/h01.wav": "happy jk"}
            | {"JK/n30.wav": "neutral jk"},
        ),
        ("ESD", {"E/0011/Angry/0011_000351.wav": "angry 0011", "E/0012/Surprise/test/0012_1.wav": "surprised 0012"}),
        ("SUBESCO", {"F_01_ANU_S_10_FEAR_1.wav": "fearful 01_anu", "M_01_RAJ_S_2_SURPRISE_3].wav": "surprised 01_raj"}),
    ],
)
def test_the_documented_patterns_give_labels_and_speakers(tmp_path, corpus, files):
    clips = read(tmp_path, list(files), **documented(corpus))
    assert {clip.audio: f"{clip.label} {clip.speaker}" for clip in clips} == files


def test_a_pattern_reads_splits_and_other_fields_and_joins_a_takes_files(tmp_path):
    files = ["f/joy/evaluation/1.wav", "f/joy/evaluation/1.mp4", "m/sad/test/1.wav", "stray.wav"]
    clips = read(tmp_path, files, layout="pattern", corpus={"pattern": "{gender}/{label}/{split}/*"})
    assert fields(clips, "video", "split", "extra") == [
        (files[1], "dev", {"gender": "f"}),
        ("", "test", {"gender": "m"}),
    ]


@pytest.mark.parametrize(
    ("pattern", "said"), [(None, "needs a corpus.pattern"), ("{label:(}", "faulty"), ("{label}-*", "are a_joy.wav")]
)
def test_a_pattern_that_cannot_work_says_why(tmp_path, pattern, said):
    with pytest.raises(UserError, match=said):
        read(tmp_path, ["a_joy.wav"], layout="pattern", corpus={"pattern": pattern})


def test_emodb_names_give_the_emotion_by_its_german_initial(tmp_path):
    clips = read(tmp_path, ["wav/03a01Aa.wav", "wav/08b10Fd.wav", "wav/16a02Wb.wav"], layout="emodb")
    assert [(clip.label, clip.speaker, clip.extra["gender"]) for clip in clips] == [
        ("fearful", "03", "male"),
        ("happy", "08", "female"),
        ("angry", "16", "female"),
    ]


def iemocap():
    codes = ("exc", "fru", "xxx", "fea", "sur", "dis", "oth", "hap")
    files = {}
    for session, dialogue in ((1, "Ses01F_impro01"), (2, "Ses02M_script01_1b")):
        ids = [f"{dialogue}_{'MF'[n % 2]}00{n // 2}" for n in range(len(codes))]
        ratings = "".join(
            f"[{n}.5000 - {n + 1}.2500]\t{id}\t{code}\t[2.5000, 3.0000, 1.{n}000]\nC-E2:\tAnger; Frustration;\t()\n"
            "C-E3:\tAnger;\t(a note; more)\nC-F1:\tSadness;\t()\nA-E3:\tval 3; act 2; dom  2;\t()\n\n"
            for n, (id, code) in enumerate(zip(ids, codes, strict=True))
        )
        top = f"release/Session{session}"
        files[f"{top}/dialog/EmoEvaluation/{dialogue}.txt"] = f"% [START_TIME - END_TIME] TURN_NAME\n\n{ratings}"
        files[f"{top}/dialog/EmoEvaluation/Categorical/{dialogue}_e2_cat.txt"] = "other"
        files[f"{top}/dialog/transcriptions/{dialogue}.txt"] = f"M: Hm.\n{ids[0]} [000.5000-001.2500]: Well: no.\r\n"
        files |= {f"{top}/sentences/wav/{dialogue}/{id}.wav": "" for id in ids[:-1]}
    return files


def test_iemocap_gives_sessions_as_folds_and_the_usual_four_classes(tmp_path):
    clips = read(tmp_path, iemocap(), **documented("iemocap"))
    assert fields(clips, "id", "label", "speaker", "fold", "turn", "text") == [
        ("Ses01F_impro01_F003", "happy", "1f", "1", 7.5, ""),
        ("Ses01F_impro01_M000", "happy", "1m", "1", 0.5, "Well: no."),
        ("Ses02M_script01_1b_F003", "happy", "2f", "2", 7.5, ""),
        ("Ses02M_script01_1b_M000", "happy", "2m", "2", 0.5, "Well: no."),
    ]
    assert [(tmp_path / clip.audio).is_file() for clip in clips] == [False, True, False, True]
    assert clips[3].extra == {"gender": "male", "acting": "scripted"}


@pytest.mark.parametrize(
    ("params", "label"),
    [
        ({"task": "regression"}, "valence=2.5;arousal=3;dominance=1.1"),
        ({"task": "regression", "corpus": {"columns": {"label": "arousal"}}}, "3"),
        ({"task": "multilabel"}, "angry;frustrated"),
    ],
)
def test_iemocaps_label_follows_the_task(tmp_path, params, label):
    assert read(tmp_path, iemocap(), layout="iemocap", **params)[0].label == label


def test_mmsa_gives_scores_or_classes_with_their_videos(tmp_path):
    table = "video_id,clip_id,text,label,annotation,mode,label_T,label_A,label_V\n"
    table += "-Ab_c,10,Hi,-1.4,Negative,valid,,,\nxyZ,2,Oh,0.0,Neutral,test,,,\n"
    files = {"MOSI/label.csv": table, "MOSI/Raw/-Ab_c/10.mp4": ""}
    clips = read(tmp_path, files, layout="mmsa", task="regression")
    assert fields(clips, "id", "label", "speaker", "split", "video", "extra") == [
        ("-Ab_c_10", "-1.4", "-ab_c", "dev", "MOSI/Raw/-Ab_c/10.mp4", {}),
        ("xyZ_2", "0", "xyz", "test", "Raw/xyZ/2.mp4", {}),
    ]
    assert [clip.label for clip in read(tmp_path, files, layout="mmsa")] == ["negative", "neutral"]


def test_ch_sims_needs_no_header_and_its_films_are_not_speakers(tmp_path):
    table = "video_0001,0001,你好,-1.0,-0.8,0,0,Negative,train\nvideo_0001,2,再见,0.6,0.2,0,0,Positive,test\n"
    files = {"label.csv": table, "Raw/video_0001/0001.mp4": "", "Raw/video_0001/0002.mp4": ""}
    clips = read(tmp_path, files, layout="mmsa", task="regression", corpus={"columns": {"label": "label_T"}})
    assert fields(clips, "label", "speaker", "video") == [("-0.8", "", [*files][1]), ("0.2", "", [*files][2])]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def test_json_lines_keep_values_as_written(tmp_path):
    text = lines(
        {"id": "007", "text": "a\u2028b", "label": ["joy", "fear"], "age": 30},
        {"id": 8, "text": "NA", "Label": [], "age": None, "start": float("nan")},
        {"id": 9, "text": "c"},
    )
    clips = read(tmp_path, {"manifest.jsonl": f"\ufeff{text}\n"}, task="multilabel")
    assert fields(clips, "id", "text", "label", "extra") == [
        ("007", "a\u2028b", "fear;joy", {"age": "30"}),
        ("8", "NA", "none", {}),
        ("9", "c", "", {}),
    ]
    for bad in ('{"text": "cut', "[1]"):
        with pytest.raises(UserError, match="row 4"):
            read(tmp_path, {"manifest.jsonl": text + bad}, task="multilabel")


def test_hugging_faces_metadata_is_read_from_each_split_folder(tmp_path):
    files = {
        "data/train/metadata.csv": "file_name,transcription,label\na.wav,Hi,joy\nb.wav,Oh,fear\n",
        "data/test/metadata.jsonl": lines({"file_name": "a.wav", "label": "joy"}),
    } | dict.fromkeys(["data/train/a.wav", "data/train/b.wav", "data/test/a.wav"], "")
    assert fields(read(tmp_path, files), "id", "audio", "text", "split") == [
        ("data/test/a.wav", "data/test/a.wav", "", "test"),
        ("data/train/a.wav", "data/train/a.wav", "Hi", "train"),
        ("data/train/b.wav", "data/train/b.wav", "Oh", "train"),
    ]


def test_times_as_pandas_writes_them_and_a_start_just_below_zero(tmp_path):
    spans = ("0 days,", "0 days 00:01:01.500000,NaT", "-0.4875,0 days 00:00:03", "-1 days +23:59:59.5,2")
    table = "id,audio,label,start,end\n" + "".join(f"{n},a.wav,joy,{span}\n" for n, span in enumerate(spans))
    assert fields(read(tmp_path, {"manifest.csv": table}), "start", "end") == [(0, None), (61.5, None), (0, 3), (0, 2)]
    with pytest.raises(UserError, match=r"row 6: start '-5' .* below zero"):
        read(tmp_path, {"manifest.csv": f"{table}4,a.wav,joy,-5,2\n"})
