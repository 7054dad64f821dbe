from dataclasses import replace

import pytest

from emofuse.corpus import crossings, related, splits
from emofuse.corpus.clips import Clip, Content, Row
from emofuse.errors import UserError
from emofuse.settings.corpus import SplitSettings
from projects import given_split, labelled_clips


def test_folds_keep_speakers_dialogues_and_copies_whole_and_test_each_clip_once():
    clips = [Clip(f"{n:03}", f"c{n % 3}", speaker=f"s{n // 5}", dialogue=f"d{n // 10}") for n in range(120)]
    rows = splits.assign(clips, {"media": [["000", "119"]]}, SplitSettings())
    assert all(row.roles[:-1].count("s") == 1 and row.roles[-1] in "th" for row in rows)
    assert rows[0].roles == rows[-1].roles
    for field in ("speaker", "dialogue"):
        assert len({(getattr(row, field), row.roles) for row in rows}) == len({getattr(row, field) for row in rows})


def test_a_given_split_is_kept_and_dev_rows_come_from_train():
    rows = splits.assign(given_split(), {}, SplitSettings())
    assert {(row.split, row.roles) for row in rows} == {("train", "t"), ("train", "h"), ("test", "s")}


@pytest.mark.parametrize(
    ("clips", "remedy"),
    [
        (labelled_clips(30, speakers=1), r"corpus\.columns\.speaker"),
        (labelled_clips(30, classes=1), "two classes"),
        (labelled_clips(30, split="train"), "test split"),
    ],
)
def test_a_corpus_that_cannot_be_scored_says_what_to_change(clips, remedy):
    with pytest.raises(UserError, match=remedy):
        splits.assign(clips, {}, SplitSettings())


def spans(*recordings, count=40, step=1.0, length=3.0):
    """Sliding windows over each recording, with their contents."""
    clips, contents = [], {}
    for recording in recordings:
        for n in range(count):
            clips.append(Row.of(Clip(f"{recording}{n:03}", f"c{n % 3}"), "", "", ""))
            contents[clips[-1].id] = Content("", "", recording, n * step, n * step + length, None)
    return clips, contents


def crossing(clips, contents, **settings):
    ties = related.find(clips, contents, [])
    rows = splits.assign(clips, ties, SplitSettings(**settings))
    return rows, crossings.find(rows, ties, {id: content.text for id, content in contents.items()})


def test_given_folds_are_kept_under_their_names_and_what_crosses_them_is_counted():
    names = ["2", "10", "b"]
    clips = [replace(clip, fold=names[int(clip.speaker[1:]) % 3]) for clip in labelled_clips(54)]
    clips[0].fold = "10"
    rows = splits.assign(clips, {}, SplitSettings())
    assert [row.fold for row in rows] == [clip.fold for clip in clips]
    assert all(row.roles.index("s") == names.index(row.fold) and row.roles.count("s") == 1 for row in rows)
    assert len({(row.speaker, row.group) for row in rows}) == len({row.group for row in rows}) == 9
    crossed = crossings.find(rows, {"media": [], "recording": []}, {})
    assert crossed == {"speaker": [clip.id for clip in clips if clip.speaker == "s0"]}
    assert crossings.caveats(rows, crossed) == ["6 test clips share a speaker with training clips"]


def test_leaving_one_speaker_out_names_each_fold_and_keeps_copies_together():
    clips = labelled_clips(54)
    rows = splits.assign(clips, {}, SplitSettings(folds="speakers"))
    assert all(row.fold == row.speaker and row.roles.index("s") == int(row.speaker[1:]) for row in rows)
    rows = splits.assign(clips, {"media": [["0000", "0003"]]}, SplitSettings(folds="speakers"))
    assert {row.fold for row in rows} == {"s0+s1", *(f"s{n}" for n in range(2, 9))}


@pytest.mark.parametrize(
    ("clips", "remedy"),
    [(given_split(), r"columns\.split"), ([Clip(str(n), "ab"[n % 2]) for n in range(9)], "two speakers")],
)
def test_leaving_one_speaker_out_says_what_it_needs(clips, remedy):
    with pytest.raises(UserError, match=remedy):
        splits.check(clips, SplitSettings(folds="speakers"))


def test_overlapping_spans_of_two_recordings_stay_together():
    rows, crossed = crossing(*spans("a", "b"))
    assert len({(row.id[0], row.fold) for row in rows}) == 2 and not crossed


def test_windows_over_one_recording_are_cut_into_blocks_and_the_borders_counted():
    clips, contents = spans("a", count=200)
    rows, crossed = crossing(clips, contents)
    border = [
        row.id
        for row in rows
        if any(other.fold != row.fold and abs(contents[row.id].start - contents[other.id].start) < 3 for other in rows)
    ]
    assert crossed["media"] == border and len(border) <= 24
    assert len({row.fold for row in rows}) == 5


def test_spans_overlap_across_a_given_split_unless_they_only_touch():
    clips, contents = spans("a", count=12, step=2)
    clips = [clip._replace(split="train" if n < 8 else "test") for n, clip in enumerate(clips)]
    assert crossing(clips, contents)[1]["media"] == ["a008"]
    assert "media" not in crossing(clips, spans("a", count=12, step=2, length=2.01)[1])[1]


def test_a_clip_with_no_speaker_stays_with_the_named_clips_of_its_recording():
    clips, contents = spans(*"abcdef", count=6, length=1)
    clips = [clip._replace(speaker=clip.id[0] if clip.id.endswith("0") else "") for clip in clips]
    rows, crossed = crossing(clips, contents)
    assert len({(row.id[0], row.fold) for row in rows}) == 6
    assert crossings.caveats(rows, crossed) == ["speakers may overlap: 30 clips name none"]


def test_a_file_that_all_speakers_share_is_counted_and_chains_nothing():
    clips = [Row.of(clip, "", "", "") for clip in labelled_clips(54)]
    contents = {c.id: Content("", "", c.id if n % 3 else "jingle", None, None, None) for n, c in enumerate(clips)}
    rows, crossed = crossing(clips, contents)
    assert len({row.group for row in rows}) == 9 and len(crossed["media"]) == 18


@pytest.mark.parametrize("sizes", [(70, 20), (88, 2), (90,)])
def test_new_test_speakers_are_the_groups_however_few_or_uneven(sizes):
    speakers = [f"new{n}" for n, size in enumerate(sizes) for _ in range(size)]
    test = [Clip(f"t{n}", f"c{n % 3}", speaker=speaker, split="test") for n, speaker in enumerate(speakers)]
    rows = splits.assign(labelled_clips(54, split="train") + test, {}, SplitSettings())
    assert len({row.group for row in rows if row.split == "test"}) == len(sizes)


def test_a_speaker_who_has_most_of_the_training_clips_is_not_held_out():
    host = [Clip(f"h{n}", f"c{n % 3}", speaker="host", split="train") for n in range(200)]
    assert {row.roles for row in splits.assign(host + given_split(), {}, SplitSettings()) if row.speaker == "host"} == {
        "t"
    }


def test_a_corpus_for_a_saved_model_is_all_tested_by_speaker():
    rows = splits.all_tested([*labelled_clips(12, classes=1, speakers=4), Clip("new")], {}, "classification")
    assert [row.roles for row in rows] == [*"s" * 12, "-"]
    assert len({row.group for row in rows[:12]}) == 4
