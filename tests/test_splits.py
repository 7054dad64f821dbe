import pytest

from emofuse.corpus import splits
from emofuse.corpus.clips import Clip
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
