import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import media
from emofuse.annotate.server import make_app
from emofuse.corpus import index
from emofuse.prepare import sampling
from emofuse.settings.corpus import CorpusSettings
from emofuse.stages import ingest
from projects import ROOT, Workshop

RANGE = {"file": "talk 1.webm", "start": 1, "end": 2.5, "label": "joy", "speaker": "ann", "text": '=ভালো; "yes"'}
THEIRS = "My notes\r\nVideo;label;rater\r\ntalk 1.webm;fear;second opinion\r\n"


@pytest.fixture
def folder(tmp_path):
    frames = [media.numbered(number) for number in range(360)]
    media.write(
        tmp_path / "videos" / "talk 1.webm",
        frames,
        media.voice(12, rate=48000),
        fps=30,
        video="libvpx-vp9",
        audio="libopus",
        rate=48000,
    )
    return tmp_path / "videos"


def client(folder):
    web = make_app(folder, CorpusSettings(), [], "secret").test_client()
    assert web.get("/?token=secret").status_code == 200
    return web


def test_nothing_is_shown_or_saved_without_the_token(folder):
    web = make_app(folder, CorpusSettings(), [], "secret").test_client()
    for query in ("", "?token=", "?token=wrong", "?token=ভুল"):
        for path in ("/", "/api/state", "/media/talk 1.webm", "/api/still/talk 1.webm"):
            response = web.get(path + query)
            assert response.status_code == 403 and "Set-Cookie" not in response.headers
        assert web.post(f"/api/save{query}", json={"range": RANGE}).status_code == 403
    assert not (folder / "manifest.csv").exists()


def test_rows_and_columns_that_it_did_not_write_are_kept(folder):
    path = folder / "manifest.csv"
    path.write_text(THEIRS, newline="")
    web = client(folder)
    theirs, ours = web.post("/api/save", json={"range": RANGE}).json["ranges"]
    assert {name: ours[name] for name in RANGE} == RANGE
    with path.open("a") as file:
        file.write("other.mp4;anger;added meanwhile\n")
    web.post("/api/save", json={"key": theirs["key"], "range": RANGE | {"start": 2, "text": ""}})
    web.post("/api/save", json={"key": ours["key"]})
    assert path.read_text("utf-8").splitlines() == [
        "My notes",
        "Video;label;rater;start;end;speaker;text",
        "talk 1.webm;joy;second opinion;2.000;2.500;ann;",
        "other.mp4;anger;added meanwhile;;;;",
    ]
    web.post("/api/undo", json={})
    assert web.post("/api/undo", json={}).json["ranges"][:2] == [theirs, ours]


def test_an_empty_speaker_is_unknown_only_beside_named_ones(folder):
    web = client(folder)
    for start, speaker in ((0, ""), (1, "ann"), (2, "")):
        web.post("/api/save", json={"range": RANGE | {"start": start, "speaker": speaker}})
    assert [row["speaker"] for row in media.read_csv(folder / "manifest.csv")] == ["", "ann", "unknown"]


def test_a_speaker_goes_into_the_column_that_the_pipeline_reads(folder):
    (folder / "manifest.csv").write_text("video,label,actor\na.mp4,joy,bo\nb.mp4,fear,cy\n")
    client(folder).post("/api/save", json={"range": RANGE})
    saved = media.read_csv(folder / "manifest.csv")[-1]
    assert saved["actor"] == "ann" and "speaker" not in saved


def test_a_range_that_the_pipeline_would_refuse_is_not_saved(folder):
    web = client(folder)
    web.post("/api/save", json={"range": RANGE})
    saved = (folder / "manifest.csv").read_bytes()
    for body in ({"range": RANGE}, {"range": RANGE | {"end": 0.5}}, {"range": RANGE | {"label": ""}}, {"key": "stale"}):
        assert web.post("/api/save", json=body).status_code == 400
    assert (folder / "manifest.csv").read_bytes() == saved


def test_only_the_folders_media_is_served_and_only_to_its_own_page(folder):
    (folder / "notes.txt").write_text("private")
    (folder / "link.mp4").symlink_to(media.clip(folder.parent / "outside.mp4", 0, 0))
    web = client(folder)
    assert web.get("/media/talk 1.webm", headers={"Range": "bytes=0-9"}).status_code == 206
    for name in ("notes.txt", "link.mp4", "../outside.mp4", "%2e%2e/outside.mp4"):
        assert web.get(f"/media/{name}").status_code == 404
    for headers in ({"Origin": "http://other.example"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "other.example"}):
        assert web.get("/api/state", headers=headers).status_code in (400, 403)
        assert web.post("/api/save", json={"range": RANGE}, headers=headers).status_code in (400, 403)
    assert not (folder / "manifest.csv").exists()


def test_a_still_is_the_frame_asked_for(folder):
    web = client(folder)
    time = web.get("/api/frames/talk 1.webm").json["times"][77]
    assert (
        media.number_of(np.asarray(Image.open(io.BytesIO(web.get(f"/api/still/talk 1.webm?time={time}").data)))) == 77
    )


SHOWN = """async () => {
    const video = document.querySelector("video"), canvas = new OffscreenCanvas(10, 1).getContext("2d");
    while (video.seeking || video.readyState < 2) await new Promise((resume) => setTimeout(resume, 20));
    await new Promise((resume) => setTimeout(resume, 200));
    canvas.drawImage(video, 0, 0, 10, 1);
    const reds = [...canvas.getImageData(0, 0, 10, 1).data].filter((_, n) => n % 4 == 0);
    return reds.reduce((sum, red, bit) => sum + (red > 127) * 2 ** bit, 0);
}"""


def test_ranges_marked_in_a_browser_survive_a_reload_and_are_ingested(folder, browser_page, tiny):
    page = browser_page
    arguments = [sys.executable, ROOT / "pipeline", "annotate", folder, "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            page.goto(server.stdout.readline().split()[1])
            expect(page.locator("#clock")).to_contain_text("of 360")
            moves = ["ArrowRight", "ArrowUp", "Shift+ArrowLeft", "ArrowRight"]
            for count, move in enumerate(moves, 1):
                page.keyboard.press(move)
                page.keyboard.press("i")
                for _ in range(9):
                    page.keyboard.press("ArrowRight")
                page.keyboard.press("o")
                page.fill("#text", f"কথা {count} io")
                page.keyboard.press("Enter")
                page.keyboard.press("13"[count % 2])
                expect(page.locator("#ranges tr")).to_have_count(count)
            assert page.evaluate(SHOWN) == 128
            page.keyboard.press("z")
            expect(page.locator("#ranges tr")).to_have_count(3)
            page.reload()
            expect(page.locator("#ranges tr")).to_have_count(3)
            expect(page.locator("#classes")).to_contain_text("joy (2)")
            page.click("#ranges button >> nth=0")
            page.fill("#speaker", "Ann")
            page.click("text=fear (0)")
            expect(page.locator("#classes")).to_contain_text("fear (1)")
        finally:
            server.terminate()
    assert [row["speaker"] for row in media.read_csv(folder / "manifest.csv")] == ["Ann", "", ""]
    shop = Workshop(folder.parent, tiny | {"data": "videos", "corpus.columns": {"speaker": None}})
    ingest.run(shop.project, shop.settings)
    sources = index.read_sources(shop.project.index, "video")
    spans = [
        [media.number_of(frame) for frame in sampling.sample(folder / s.path, 64, s.start, s.end)] for s in sources
    ]
    assert spans == [list(range(first, first + 10)) for first in (1, 109, 160)]
    assert [row.label for row in index.read_rows(shop.project.index)] == ["fear", "joy", "anger"]
