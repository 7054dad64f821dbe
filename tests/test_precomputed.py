"""Features computed elsewhere, in the forms that people save them."""

import pickle

import numpy as np
import openpyxl
import pytest

from emofuse.cache import hdf5, precomputed
from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.settings import Settings

VALUES = {"007": [[1.5, 2e6], [3, -4]], "NA": [[5, 6]]}
CLEAN = "id,a,b\n007,1.5,2e6\n007,3,-4\nNA,5,6\n"


def survey(path, labels=None, **options):
    settings = Settings().changed({"data": ".", "extractors.x": {"modality": "video", "file": path.name, **options}})
    labels = labels or dict.fromkeys(VALUES, "joy")
    return precomputed.survey(registry.known(settings)["x"], path.parent, settings.corpus, labels)


def values(path, **options):
    return {id: steps.tolist() for id, steps in survey(path, **options)[0].clips.items()}


def written(folder, text, name="features.csv"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffID;a;b\r\n007;1,5;2000000\r\n\r\nNA;5;6\r\n007;3;-4\r\n",
        "Face features\nid\ta\tb\t\n007\t1.5\t2e6\t\n007\t3\t-4\t\nNA\t5\t6\t\n",
        ",id,a,b,label,Emotion_ID,speaker,note\n0,007,1.5,2e6,1,1,3,x\n1,007,3,-4,1,1,3,y\n2,NA,5,6,0,0,4,z\n",
        "id,frame,a,b,empty\n007,10,3,-4,\n007,9,1.5,2e6,NaN\n007,11,,NA,\nNA,1,5,6,\nother,1,0,0,\n",
    ],
)
def test_a_table_gives_the_same_however_it_is_saved(tmp_path, text):
    assert values(written(tmp_path, text)) == VALUES


def test_workbooks_archives_our_own_files_and_folders_give_the_same(tmp_path):
    book, arrays = openpyxl.Workbook(), {id: np.array(steps, np.float32) for id, steps in VALUES.items()}
    for row in [["id", "a", "b"], *([id, *step] for id, steps in VALUES.items() for step in steps)]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    np.savez(tmp_path / "by id.npz", **{"007": arrays["007"][None], "NA": arrays["NA"][0]})
    np.savez(tmp_path / "stacked.npz", ids=["007", "007", "NA"], features=np.vstack([*arrays.values()]), y=[0, 0, 1])
    hdf5.write(tmp_path / "ours.h5", list(arrays), [2, 1], arrays.values(), {"spec": {"fitted": "no"}})
    written(tmp_path, "litter", "folder/._007.npy")
    for id, steps in arrays.items():
        np.save(tmp_path / "folder" / id, steps)
    for name in ("book.xlsx", "by id.npz", "stacked.npz", "ours.h5", "folder"):
        assert values(tmp_path / name) == VALUES


def test_openfaces_bookkeeping_failed_frames_and_bystanders_are_not_features(tmp_path):
    head = "frame, face_id, timestamp, confidence, success, "
    frames = "1, 0, 0, .9, 1, 1.5, 2e6\n1, 1, 0, .9, 1, 8, 8\n2, 0, .1, 0, 0, 0, 0\n3, 0, .2, .9, 1, 3, -4\n"
    written(tmp_path, f"{head}y_0, AU01_r\n{frames}", "of/007.csv")
    written(tmp_path, f"{head}AU01_r, y_0\n1, 0, 0, .9, 1, 6, 5\n", "of/NA.csv")
    written(tmp_path, f"{head}y_0, AU01_r\n1, 0, 0, 0, 0, 0, 0\n", "of/faceless.csv")
    written(tmp_path, f"{head}y_0, AU01_r\n", "of/frameless.csv")
    written(tmp_path, "Input: 007.mp4", "of/007_of_details.txt")
    assert values(tmp_path / "of") == VALUES
    assert values(tmp_path / "of", columns="AU*") == {"007": [[2e6], [-4]], "NA": [[6]]}
    problems = survey(tmp_path / "of", dict.fromkeys(["007", "faceless", "frameless"], ""))[2]
    assert [problem.id for problem in problems] == ["faceless", "frameless"]


def test_gaps_are_filled_within_a_clip_or_else_it_is_masked_and_listed(tmp_path):
    path = written(tmp_path, "id,a,b\ngap,1,0\ngap,-inf,0\ngap,3,0\nhole,1,#N/A\nhuge,1e300,1\n")
    file, lines, problems = survey(path, dict.fromkeys(["gap", "hole", "huge", "absent"], "joy"))
    assert {id: steps.tolist() for id, steps in file.clips.items()} == {"gap": [[1, 0], [2, 0], [3, 0]]}
    assert [problem.id for problem in problems] == ["gap", "hole", "huge", "absent"]
    assert "1 of 4 clips" in lines[0] and "column b" in problems[1].problem


def test_a_label_under_another_title_is_refused(tmp_path):
    labels = {f"c{n}": "abc"[n % 3] for n in range(30)}
    path = written(tmp_path, "id,pitch,gefuehl\n" + "".join(f"c{n},{n % 7},{n % 3}\n" for n in range(30)))
    with pytest.raises(UserError, match="'gefuehl' is fixed by the label"):
        survey(path, labels)
    assert survey(path, labels, columns=["pitch"])[0].columns == ["pitch"]
    path = written(tmp_path, "id,x,y,valence\n" + "".join(f"c{n},{n % 7},{n % 4},{n / 9:.4f}\n" for n in range(30)))
    assert survey(path, labels)[0].columns == ["x", "y", "valence"]
    with pytest.raises(UserError, match="'valence' is fixed by the label"):
        survey(path, {f"c{n}": str(n / 9) for n in range(30)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a\n007,1\n007,2\nNA,1.2.3\n", "row 4: '1.2.3' in the column 'a'"),
        ("id,a\n7,1\n", "none of the corpus's ids, such as '007': its first id is '7'"),
        ("id,a\n007,1\n,2\n", "row 3: the id is empty"),
        ('id,a\n007,"1,234"\n', "thousands or decimals"),
        ("name,a\n007,1\n", "id"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        survey(written(tmp_path, text))


def test_nothing_is_unpickled_and_no_tuned_features_are_taken(tmp_path):
    np.savez(tmp_path / "objects.npz", NA=np.array([{"a": 1}]))
    for name in ("features.pkl", "renamed.npz"):
        (tmp_path / name).write_bytes(pickle.dumps(VALUES))
    for name in ("objects.npz", "features.pkl", "renamed.npz"):
        with pytest.raises(UserError, match="never opened"):
            survey(tmp_path / name)
    hdf5.write(tmp_path / "tuned.h5", ["NA"], [1], [np.ones((1, 2))], {"spec": {"fitted": "labels"}})
    with pytest.raises(UserError, match="tuned on labels"):
        survey(tmp_path / "tuned.h5")
