"""What the annotation server spends on a long recording: python benchmarks/annotate.py FILE"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from emofuse.annotate.server import make_app
from emofuse.annotate.workspace import Workspace
from emofuse.settings import Settings

ROWS, PLAYED = 1000, 10  # saved ranges, and seconds of playback


def measure(folder: Path, name: str) -> None:
    web = make_app(Workspace(folder, Settings(), []), folder, "token").test_client()
    web.get("/?token=token")

    def get(route: str, block: int = 0) -> dict:
        response = web.get(f"/api/{route}", query_string={"file": name, "block": block})
        assert response.status_code == 200, response.text
        return response.json

    def open_file() -> None:
        for route, block in (("view", 0), ("facts", 0), ("pictures", 0), ("sound", 0), ("sound", 1)):
            get(route, block)

    def play() -> None:
        get("sound", int(middle / facts["soundBlock"]))
        for block in range(1, int(PLAYED / facts["pictureBlock"]) + 1):
            get("pictures", int(middle / facts["pictureBlock"]) + block)

    def save() -> None:
        body = {"fields": {"start": 0.5, "end": 2, "label": "joy"}}
        assert web.post("/api/save", query_string={"file": name}, json=body).status_code == 200
        get("view")

    def find_speech() -> None:
        block = 0
        while not get("speech", block)["isDone"]:
            block += 1

    facts = get("facts")
    middle = facts["seconds"] / 2
    steps = {
        "open": open_file,
        "jump to the middle": lambda: get("pictures", int(middle / facts["pictureBlock"])),
        f"play {PLAYED} s": play,
        "save": save,
        "find all speech": find_speech,
    }
    for title, step in steps.items():
        started = time.process_time()
        step()
        print(f"{title}: {time.process_time() - started:.2f} CPU s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    recording = Path(sys.argv[1])
    with tempfile.TemporaryDirectory(dir=recording.parent) as scratch:
        root, name = Path(scratch).resolve(), f"recording{recording.suffix}"
        (root / name).hardlink_to(recording)
        rows = "".join(f"{name},{3 * n},{3 * n + 2},joy,some words\n" for n in range(ROWS))
        (root / "manifest.csv").write_text(f"video,start,end,label,text\n{rows}")
        measure(root, name)
