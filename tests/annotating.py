"""The annotation page for the tests: its server, and a user at its API or in a tab."""

import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

from playwright.sync_api import expect
from werkzeug.serving import make_server

import media
from emofuse.annotate.server import make_app
from emofuse.annotate.workspace import Workspace
from emofuse.corpus.folder import Folder
from emofuse.corpus.layouts import read_clips
from emofuse.settings import Settings
from projects import ROOT

DRAFT = ("0:20.000–0:20.300", "unsaved")  # what `Tab.start_draft` makes
SHOWN = """() => {
    const pen = new OffscreenCanvas(10, 1).getContext("2d");
    pen.imageSmoothingEnabled = false;
    pen.drawImage(document.getElementById("picture"), 0, 0, 10, 1);
    const reds = [...pen.getImageData(0, 0, 10, 1).data].filter((_, n) => n % 4 == 0);
    return reds.reduce((sum, red, bit) => sum + (red > 127) * 2 ** bit, 0);
}"""
IDLE = """async () => {
    const page = await import("/static/desk.js");
    await page.desk.queue(() => {});
    await page.inOrder(() => {});
}"""


def make_videos(folder):
    """a.mp4 and b.mp4 last 30 s, at 10 frames a second, and each frame shows its number."""
    media.write(folder / "a.mp4", [media.numbered(number) for number in range(300)], media.voice(30))
    shutil.copy(folder / "a.mp4", folder / "b.mp4")
    return folder


def write_rows(manifest, count):
    manifest.write_text(
        "video,start,end,label,text\n" + "".join(f"a.mp4,{n},{n}.5,joy,row {n}\n" for n in range(count))
    )


def app(folder, annotator="", classes=(), **params):
    return make_app(Workspace(folder, Settings().changed(params), list(classes), annotator), folder, "secret")


def ingested(folder, **params):
    """The clips as the pipeline reads them, in order of time."""
    clips = read_clips(Folder(folder, Settings().changed(params).corpus), "manifest")
    return sorted(clips, key=lambda clip: (clip.video or clip.audio, clip.start or 0))


class Client:
    def __init__(self, folder, annotator="", file="a.mp4", **params):
        self.web, self.query = app(folder, annotator, **params).test_client(), {"file": file}
        assert self.web.get("/?token=secret").status_code == 200

    def get(self, path, **query):
        return self.web.get(f"/api/{path}", query_string=self.query | query)

    def post(self, path, body):
        return self.web.post(f"/api/{path}", query_string=self.query, json=body).json

    def rows(self):
        return self.get("view").json["rows"]

    def add(self, start=1, label="joy", **fields):
        return self.post("save", {"fields": {"start": start, "end": start + 1.5, "label": label} | fields})

    def edit(self, row, **fields):
        return self.post("save", {"before": row["cells"], "fields": fields})

    def delete(self, row):
        return self.post("delete", {"before": row["cells"]})

    def undo(self, result):
        change = result["change"]
        return self.post("apply", change | {"before": change["after"], "after": change["before"]})


@contextmanager
def serving(application):
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/?token=secret"
    finally:
        server.shutdown()


@contextmanager
def command(folder, *options, prefix=()):
    """Run `emofuse annotate`, and give the address that it prints."""
    words = [*prefix, sys.executable, ROOT / "pipeline", "annotate", folder, "--port", "0", *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.terminate()


class Tab:
    def __init__(self, page, address):
        self.page, self.address, self.status = page, address, page.locator("#status")
        self.rows = page.locator("#ranges tr")
        page.goto(address)
        self.ready()

    def another(self, address=None):
        return Tab(self.page.context.new_page(), address or self.address)

    def ready(self):
        expect(self.page.locator("#clock")).to_contain_text(" of ")
        self.idle()

    def reload(self):
        self.page.reload()
        self.ready()

    def idle(self):
        """Wait for the commands and saves that have been asked for."""
        self.page.evaluate(IDLE)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.idle()

    def click(self, row, name):
        self.rows.nth(row).get_by_text(name, exact=True).click()
        self.idle()

    def type(self, box, text):
        self.page.fill(f"#{box}", text)
        self.press("Enter")

    def mark(self, second):
        """Three frames from an even second."""
        self.press("Home", *["Shift+ArrowRight"] * (second // 2), "i", "ArrowRight", "ArrowRight", "o")

    def save(self, second, key="1", text=""):
        self.mark(second)
        if text:
            self.type("text", text)
        self.press(key)
        self.says("Saved")

    def start_draft(self):
        self.mark(20)
        self.type("text", "unsaved")

    def says(self, text):
        expect(self.status).to_contain_text(text)

    def draft(self):
        return self.page.inner_text("#range"), self.page.input_value("#text")

    def shown(self):
        expect(self.page.locator("#picture")).to_have_attribute("aria-busy", "false")
        return self.page.evaluate(SHOWN)
