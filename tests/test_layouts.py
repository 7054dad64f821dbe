import pytest

from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import read_clips
from emofuse.errors import UserError
from emofuse.settings.corpus import CorpusSettings

MELD = """Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID
1,Hi,Ross,joy,positive,0,10
2,Oh,Joey,anger,negative,0,2
"""
CORPORA = {
    "manifest": {"Manifest.CSV": "text,label\na,joy\n"},
    "meld": {f"MELD.Raw/{split}_sent_emo.csv": MELD for split in ("train", "dev", "test")},
    "ravdess": dict.fromkeys(
        [
            "v/02-01-06-01-02-01-12.mp4",
            "v/01-01-06-01-02-01-12.mp4",
            "Actor_12/03-01-06-01-02-01-12.wav",
            "copy/03-01-06-01-02-01-12.wav",
            "Actor_12/03-02-03-01-02-01-12.wav",
            "Actor_12/._03-01-02-01-02-01-12.wav",
        ],
        "",
    ),
    "crema_d": dict.fromkeys(
        ["AudioMP3/1001_DFA_ANG_XX.mp3", "AudioWAV/1001_DFA_ANG_XX.wav", "VideoFlash/1001_DFA_ANG_XX.flv"], ""
    ),
    "banglaser": dict.fromkeys(["Actor 31/03-01-01-02-03-03-31.wav", "03-01-05-01-01-01-02.wav"], ""),
    "class_folders": {
        "train/Joy/a.mp4": "",
        "train/Joy/a.wav": "",
        "train/Joy/a.txt": "\ufeffHello\r\n",
        "val/sad/a.MP4": "",
        "val/sad/.DS_Store": "",
        "README.txt": "",
    },
}


def read(folder, files, layout):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")
    return read_clips(Folder(folder, CorpusSettings()), layout)


def test_meld_from_its_csvs_alone(tmp_path):
    clips = read(tmp_path, CORPORA["meld"], "meld")
    assert len({clip.id for clip in clips}) == 6
    assert len({clip.dialogue for clip in clips}) == 3
    assert {(c.text, c.label, c.speaker, c.turn, c.video) for c in clips} == {
        ("Hi", "joy", "ross", 10, ""),
        ("Oh", "anger", "joey", 2, ""),
    }


def test_meld_finds_each_splits_own_file(tmp_path):
    folders = ("dev_splits_complete", "output_repeated_splits_test", "train_splits")
    clips = read(tmp_path, CORPORA["meld"] | {f"MELD.Raw/{name}/dia0_utt2.mp4": "" for name in folders}, "meld")
    assert [clip.video for clip in clips if clip.turn == 2] == [f"MELD.Raw/{name}/dia0_utt2.mp4" for name in folders]


def test_ravdess_counts_a_take_once_and_leaves_song_out(tmp_path):
    (clip,) = read(tmp_path, CORPORA["ravdess"], "ravdess")
    assert (clip.label, clip.speaker) == ("fearful", "12")
    assert (clip.video, clip.audio) == ("v/01-01-06-01-02-01-12.mp4", "Actor_12/03-01-06-01-02-01-12.wav")


def test_crema_d_prefers_wav(tmp_path):
    (clip,) = read(tmp_path, CORPORA["crema_d"], "crema_d")
    assert (clip.label, clip.speaker, clip.audio[-3:], clip.video[-3:]) == ("anger", "1001", "wav", "flv")


def test_banglaser_has_its_own_codes(tmp_path):
    assert [(c.label, c.speaker) for c in read(tmp_path, CORPORA["banglaser"], "banglaser")] == [
        ("happy", "31"),
        ("neutral", "02"),
    ]


def test_class_folders_join_files_by_stem(tmp_path):
    clips = read(tmp_path, CORPORA["class_folders"], "class_folders")
    assert [(c.label, c.split, c.audio, c.text) for c in clips] == [
        ("joy", "train", "train/Joy/a.wav", "Hello"),
        ("sad", "dev", "", ""),
    ]


@pytest.mark.parametrize("right", CORPORA)
@pytest.mark.parametrize("wrong", CORPORA)
def test_the_wrong_layout_names_the_likely_one(tmp_path, right, wrong):
    if right == wrong:
        assert read(tmp_path, CORPORA[right], right)
    else:
        with pytest.raises(UserError, match=f"set `layout: {right}`"):
            read(tmp_path, CORPORA[right], wrong)
