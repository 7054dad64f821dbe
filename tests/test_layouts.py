import pytest

import media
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


def read(folder, files, layout, **settings):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")
    return read_clips(Folder(folder, CorpusSettings(**settings)), layout)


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


def tree(pattern, others):
    return {pattern.format(other=other, label=label): "" for other in others for label in ("angry", "sad")}


@pytest.mark.parametrize(
    ("pattern", "others", "field", "values"),
    [
        ("{other}_{label}/a.wav", ("OAF", "YAF"), "speaker", {"oaf", "yaf"}),
        ("{label}-{other}/a.wav", ("ann", "bo"), "speaker", {"ann", "bo"}),
        ("{other}/{label}/a.wav", ("ann", "bo"), "speaker", {"ann", "bo"}),
        ("{label}/{other}/a.wav", ("spk1", "spk2"), "speaker", {"spk1", "spk2"}),
        ("{label}/{other}/a.wav", ("train", "test"), "split", {"train", "test"}),
        ("{other}/{label}/a.wav", ("train_data", "TestSet"), "split", {"train", "test"}),
        ("{other}_{label}/a.wav", ("train", "val"), "split", {"train", "dev"}),
        ("my corpus/{other}/{label}/a.wav", ("male", "female"), "speaker", {""}),
    ],
)
def test_class_folders_tell_classes_from_speakers_and_splits(tmp_path, pattern, others, field, values):
    clips = read(tmp_path, tree(pattern, others), "class_folders")
    assert len(clips) == 4 and {clip.label for clip in clips} == {"angry", "sad"}
    assert {getattr(clip, field) for clip in clips} == values


@pytest.mark.parametrize(
    "names", [("very_sad", "slightly_sad", "very_happy"), ("রাগ", "ভয়"), ("0", "1"), ("ANG", "SAD")]
)
def test_class_folders_keep_other_names_as_classes(tmp_path, names):
    assert len({c.label for c in read(tmp_path, {f"{name}/1.wav": "" for name in names}, "class_folders")}) == len(
        names
    )


@pytest.mark.parametrize("folders", [("DC", "JE"), ("ann", "bo"), ("s01", "s02")])
def test_folders_of_speakers_are_refused_and_never_advised(tmp_path, folders):
    files = {f"{folder}/{stem}.wav": "" for folder in folders for stem in ("a01", "h01", "sa01")}
    with pytest.raises(UserError, match=rf"not per speaker.*It holds {folders[0]}/a01\.wav"):
        read(tmp_path, files, "class_folders")
    with pytest.raises(UserError, match="It holds"):
        read(tmp_path, files, "manifest")
    assert len(read(tmp_path, files, "class_folders", labels={folders[0]: "joy"})) == 6


def test_class_folders_read_all_that_ffmpeg_decodes(tmp_path):
    sound = media.wav(tmp_path / "sad" / "a.wav", media.voice(0.2)).read_bytes()
    media.write(tmp_path / "joy" / "phone.3gp", sound=media.voice(0.2))
    (tmp_path / "joy" / "odd.recording").write_bytes(sound)
    clips = read(tmp_path, {"joy/b.amr": "", "sad/c.SPH": "", "sad/notes.doc": "words"}, "class_folders")
    assert [c.audio for c in clips] == ["joy/b.amr", "joy/odd.recording", "joy/phone.3gp", "sad/a.wav", "sad/c.SPH"]


def test_meld_takes_the_twin_that_is_as_long_as_its_row(tmp_path):
    table = "Utterance,Speaker,Emotion,Dialogue_ID,Utterance_ID,StartTime,EndTime\n" + "".join(
        f'Hi,Ross,joy,0,{turn},"0:14:38,127","0:14:40,127"\n' for turn in range(2)
    )
    files = {f"{split}_sent_emo.csv": table for split in ("train", "dev", "test")}
    twin = "final_videos_testdia0_utt"
    for stem, frames in (("dia0_utt0", 4), (f"{twin}0", 20), ("dia0_utt1", 20), (f"{twin}1", 9)):
        media.write(tmp_path / "output_repeated_splits_test" / f"{stem}.mp4", [media.numbered(1)] * frames)

    def stems(**settings):
        return [c.video.split("/")[1][:-4] for c in read(tmp_path, files, "meld", **settings) if c.split == "test"]

    assert stems() == [f"{twin}0", "dia0_utt1"]
    assert stems(twins="plain") == ["dia0_utt0", "dia0_utt1"]
