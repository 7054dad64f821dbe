"""What the annotation server writes, and whom it serves."""

import os
import threading
from pathlib import Path

import pytest
from filelock import FileLock

import media
from annotating import Client, app, ingested
from emofuse.annotate import storage
from emofuse.errors import UserError
from projects import ROOT

ROUTES = ("view", "facts", "pictures", "sound", "speech")
RANGE = {"fields": {"start": 1, "end": 2, "label": "joy"}}


def test_nothing_is_shown_or_saved_without_the_token(folder, manifest):
    web = app(folder).test_client()
    for token in ("", "&token=", "&token=wrong", "&token=ভুল"):
        for path in ("", "static/main.js", "api/folder", *(f"api/{route}" for route in ROUTES)):
            response = web.get(f"/{path}?file=a.mp4{token}")
            assert response.status_code == 403 and "Set-Cookie" not in response.headers
        assert web.post(f"/api/save?file=a.mp4{token}", json=RANGE).status_code == 403
    assert not manifest.exists()


def test_only_the_folders_media_is_served_and_only_to_its_own_page(folder, manifest):
    (folder / "notes.txt").write_text("private")
    (folder / "link.mp4").symlink_to(media.clip(folder.parent / "outside.mp4", 0, 0))
    user = Client(folder)
    for route in ROUTES:
        assert user.get(route).status_code == 200
        assert {user.get(route, file=name).status_code for name in ("notes.txt", "link.mp4", "../outside.mp4")} == {404}
    for headers in ({"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "other.example"}):
        assert user.web.get("/api/folder", headers=headers).status_code in (400, 403)
        assert user.web.post("/api/save?file=a.mp4", json=RANGE, headers=headers).status_code in (400, 403)
    assert "another folder" in user.web.post("/api/save?file=a.mp4&session=old", json=RANGE).json["error"]
    assert not manifest.exists()


FORMS = {
    "plain": "video,start,end,label,text\na.mp4,1:02.34567,1:05,Fear,one\nb.mp4,1,2,anger,two\n",
    "excel": '\ufeffsep=;\r\nVideo;Start;End;Label;Text;;\r\na.mp4;0,5;2;Fear;"one;\r\ntwo";;\r\n;;;;;;\r\n',
    "quoted": '"video","start","end","text","label"\n"a.mp4","0","2","say ""hi"", you" ,"Fear"\n"b.mp4",1,2,"","anger"',
    "spaced": "My notes\r\rvideo, label,start,end, text\r./a.mp4 , Fear, 3,, 'tis\r# done\r",
    "tabs": 'video\tstart\tend\tlabel\ttext\na.mp4\t0\t2\tFear\t"Open, she said\nb.mp4\t1\t2\tanger\tand shut"\n',
    "repeated": "video,start,end,label,text\na.mp4,0,2,Fear,one\nvideo,start,end,label,text\nb.mp4,0,2,anger,two\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_save_changes_only_what_the_user_changed(folder, manifest, form):
    original = FORMS[form].encode()
    manifest.write_bytes(original)
    manifest.chmod(0o660)
    user = Client(folder)
    (row,) = user.rows()
    edited = user.edit(row, label="joy", **{name: row[name] for name in ("start", "end", "speaker", "text")})
    assert manifest.read_bytes() == original.replace(b"Fear", b"joy")
    user.undo(edited)
    assert manifest.read_bytes() == original and manifest.stat().st_mode & 0o777 == 0o660

    earlier, text = ingested(folder), '=ভালো; "yes", 007'
    added = user.add(200, text=text)
    assert manifest.read_bytes().startswith(original)
    (new,) = [clip for clip in ingested(folder) if clip not in earlier]
    assert (new.start, new.end, new.label, new.text) == (200, 201.5, "joy", text)
    user.undo(added)
    assert manifest.read_bytes().rstrip() == original.rstrip()

    user.add(300, speaker="ann")
    assert [(c.label, c.text) for c in ingested(folder) if c.speaker == "unknown"] == [
        (c.label, c.text) for c in earlier
    ]


def test_new_cells_are_written_as_the_manifest_writes_them(folder, manifest):
    manifest.write_bytes(b"video;start;end;label\r\na.mp4;0,5;2;Joy\r\n")
    Client(folder).add(3)
    assert manifest.read_bytes().endswith(b"Joy\r\na.mp4;3,000;4,500;Joy\r\n")


def test_the_released_annotators_manifests_open_whole(folder, manifest):
    manifest.write_bytes(
        "\ufeffvideo,start,end,label,speaker,text,audio\r\na.mp4,0.033,1.000,joy,,'=ভালো,\r\n"
        'a.mp4,2.000,3.000,calm,Ann,"so, then",\r\n,0.000,1.000,fear,,,c.wav\r\n'.encode()
    )
    media.wav(folder / "c.wav", media.voice())
    user = Client(folder)
    assert [[row[name] for name in ("start", "end", "label", "speaker", "text")] for row in user.rows()] == [
        [0.033, 1, "joy", "", "=ভালো"],
        [2, 3, "calm", "Ann", "so, then"],
    ]
    assert user.get("view", file="c.wav").json["rows"][0]["label"] == "fear"
    assert user.add(5)["unknownSpeakers"] == 3
    assert [clip.speaker for clip in ingested(folder)] == ["unknown", "ann", "unknown", "unknown"]

    manifest.write_bytes((ROOT / "tests" / "released" / "manifest.csv").read_bytes())
    assert sum(file["ranges"] for file in user.get("view").json["progress"].values()) == 96


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("video,label,actor\nb.mp4,joy,bo\n", {"actor": "ann"}),
        ("video,label,split\nb.mp4,joy,test\n", {"split": "train"}),
        ("video,label,speaker,fold\nb.mp4,joy,bo,1\nc.mp4,joy,Ann,2\nd.mp4,joy,Ann,2\n", {"fold": "2"}),
        ("video,label,speaker,fold\nb.mp4,joy,bo,1\nc.mp4,joy,bo,1\nd.mp4,joy,cy,2\n", {"fold": "2"}),
        ("id,file,label\n7,b.mp4,joy\n", {"file": "a.mp4", "id": ""}),
        ("text,label\nhello,joy\n", {"video": "a.mp4"}),
        ("video,label\n", {"video": "a.mp4"}),
    ],
)
def test_whatever_is_saved_ingests(folder, manifest, text, expected):
    manifest.write_text(text)
    Client(folder).add(speaker="ann")
    assert media.read_csv(manifest)[-1].items() >= expected.items()
    assert [(clip.speaker, clip.end) for clip in ingested(folder) if clip.start == 1] == [("ann", 2.5)]


def test_rows_without_a_speaker_ingest_at_every_step(folder):
    user = Client(folder)
    for start, speaker, expected in (
        (0, "", [""]),
        (2, "ann", ["unknown", "ann"]),
        (4, "", ["unknown", "ann", "unknown"]),
    ):
        user.add(start, speaker=speaker)
        assert [clip.speaker for clip in ingested(folder)] == expected


def test_the_projects_columns_and_encoding_are_used(folder, manifest):
    params = {"corpus.columns": {"label": "Emotion", "speaker": None}, "corpus.encoding": "cp1252"}
    manifest.write_bytes(b"video,Emotion,speaker,text\nb.mp4,joy,bo,caf\xe9\n")
    user = Client(folder, **params)
    user.add(text="déjà", speaker="ann")
    assert manifest.read_bytes().endswith(b"caf\xe9,,\na.mp4,joy,ann,d\xe9j\xe0,1.000,2.500\n")
    assert "cp1252" in user.add(5, text="ভালো")["error"]
    with pytest.raises(UserError, match="not a number"):
        app(folder, task="regression", **params)


def test_a_change_that_the_pipeline_would_refuse_is_not_saved(folder, manifest):
    user = Client(folder)
    user.add(1)
    user.add(5)
    saved, row = manifest.read_bytes(), user.rows()[1]
    refused = [
        user.add(1),
        user.add(9, end=8),
        user.add(9, ""),
        user.add(9, text="#N/A"),
        user.edit(row, start=1, end=2.5),
    ]
    assert all("error" in result for result in refused) and manifest.read_bytes() == saved
    assert user.get("view").json["deleted"] == []


def test_edits_of_different_cells_merge_and_of_one_cell_conflict(folder, manifest):
    user = Client(folder)
    added = user.add(text="one")
    (seen,) = user.rows()
    manifest.write_text("label,video,start,end,text\njoy,a.mp4,1,2.5,by hand\n")
    assert "error" not in user.edit(seen, label="fear")
    for result in (user.edit(seen, text="mine"), user.delete(seen), user.undo(added)):
        assert "has been changed" in result["error"]
    assert manifest.read_text() == "label,video,start,end,text\nfear,a.mp4,1,2.5,by hand\n"


def test_rows_that_a_stale_editor_saved_over_can_be_restored(folder, manifest):
    user = Client(folder)
    user.add(1)
    in_editor = manifest.read_bytes()
    user.add(3)
    user.edit(user.rows()[1], start=4, text="last state")
    manifest.write_bytes(in_editor)
    with (folder / ".manifest.journal").open("a") as journal:
        journal.write('\n{"before": nu')
    (lost,) = Client(folder).get("view").json["deleted"]
    user.post("apply", lost["change"])
    assert [(clip.start, clip.text) for clip in ingested(folder)] == [(1, ""), (4, "last state")]


def test_a_write_through_a_file_that_was_opened_before_the_save_is_kept(folder, manifest, monkeypatch):
    user, rename = Client(folder), Path.replace
    user.add(1)
    with manifest.open("ab", buffering=0) as editor:

        def rename_then_write(path, target):
            monkeypatch.undo()
            rename(path, target)
            editor.write(b"b.mp4,0,1,fear,,\r\n")

        monkeypatch.setattr(Path, "replace", rename_then_write)
        assert "another program" in user.add(3)["error"]
    assert [clip.label for clip in ingested(folder)] == ["joy", "fear"]
    assert sorted(os.listdir(folder)) == [".manifest.journal", ".manifest.lock", "a.mp4", "b.mp4", "manifest.csv"]


def test_servers_take_turns(folder, monkeypatch):
    users = [Client(folder), Client(folder)]
    threads = [threading.Thread(target=lambda n=n: [users[n].add(2 * k + n) for k in range(8)]) for n in (0, 1)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert [clip.start for clip in ingested(folder)] == list(range(16))
    monkeypatch.setattr(storage, "LOCK_WAIT", 0.05)
    with FileLock(folder / ".manifest.lock"):
        assert "locked" in Client(folder).add(20)["error"]
