"""The annotation page's server. It serves only its folder's media, and only to its own page and its user."""

import math
import secrets
import threading
from pathlib import Path
from typing import Any

import cv2
from flask import Flask, Response, abort, request, send_file
from pydantic import BaseModel, Field, ValidationError

from emofuse import limits
from emofuse.annotate.sheet import Cells, Sheet
from emofuse.corpus.clips import canonical
from emofuse.corpus.folder import Folder
from emofuse.errors import AbsentError, UnusableError, UserError
from emofuse.prepare import sampling
from emofuse.prepare.media import describe
from emofuse.settings.corpus import CorpusSettings

CLASSES = ("anger", "fear", "joy", "sadness")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Range(BaseModel):
    file: str
    start: float = Field(ge=0, allow_inf_nan=False)
    end: float = Field(allow_inf_nan=False)
    label: str = Field(min_length=1, max_length=100)
    speaker: str = Field("", max_length=100)
    text: str = Field("", max_length=limits.TEXT_CHARACTERS)

    def cells(self) -> dict[str, str]:
        return self.model_dump() | {"start": f"{self.start:.3f}", "end": f"{self.end:.3f}"}


def _cookie_name() -> str:
    """A browser shares a host's cookies among its ports, where other annotators may be running."""
    return f"emofuse-{request.host.rpartition(':')[2]}"


def make_app(root: Path, settings: CorpusSettings, classes: list[str], token: str) -> Flask:
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 20)
    lock = threading.Lock()
    history: list[tuple[int, Cells | None, Cells | None]] = []
    served: set[str] = set()
    labels = list(dict.fromkeys(filter(None, map(canonical, classes))))

    def media(name: str) -> Path:
        path = (root / name).resolve()
        return path if name in served and path.is_relative_to(root) and path.is_file() else abort(404)

    @app.before_request
    def refuse_other_sites() -> None:
        origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
        if origin not in (None, request.host_url.rstrip("/")) or site not in (None, "none", "same-origin"):
            abort(403)

    @app.before_request
    def refuse_other_users() -> None:
        given = request.args.get("token") or request.cookies.get(_cookie_name(), "")
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the address that `emofuse annotate` printed, with its token.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(UserError)
    @app.errorhandler(UnusableError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 400

    @app.errorhandler(ValidationError)
    def explain_field(error: ValidationError) -> tuple[dict[str, str], int]:
        return {
            "error": "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        }, 400

    @app.get("/")
    def page() -> Response:
        response = app.send_static_file("index.html")
        response.set_cookie(_cookie_name(), token, httponly=True, samesite="Strict")
        return response

    @app.get("/api/state")
    def state() -> dict[str, Any]:
        files = sorted(
            path for path, _ in Folder(root, settings).media() if (root / path).resolve().is_relative_to(root)
        )
        served.update(files)
        ranges = Sheet.open(root, settings).ranges()
        used = sorted({str(row["label"]) for row in ranges} - {""})
        if not labels:
            labels.extend(CLASSES if set(used) <= set(CLASSES) else ())
        labels.extend(label for label in used if label not in labels)
        return {"files": files, "ranges": ranges, "classes": labels, "undo": bool(history)}

    @app.get("/media/<path:name>")
    def play(name: str) -> Response:
        return send_file(media(name))

    @app.get("/api/frames/<path:name>")
    def frames(name: str) -> dict[str, Any]:
        """When each frame starts, and when the last one ends. Sound alone is stepped in 20 ms."""
        seconds = describe(media(name), None, None, picture=False)["seconds"]
        try:
            times = sampling.frame_times(media(name))
        except AbsentError:
            times = [step / 50 for step in range(math.ceil(seconds * 50))]
        return {"times": [*times, max([seconds, *(last + 0.01 for last in times[-1:])])]}

    @app.get("/api/still/<path:name>")
    def still(name: str) -> Response:
        """A frame as a picture, for formats that the browser can't play."""
        time = request.args.get("time", 0.0, float)
        frame = sampling.sample(media(name), 1, time, time + 1)[0]
        return Response(cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes(), mimetype="image/jpeg")

    @app.post("/api/save")
    def save() -> dict[str, Any]:
        """Add a range. With `key`, change that row, or delete it if no range is given."""
        body = request.get_json()
        given = Range.model_validate(body["range"]) if body.get("range") else None
        if given:
            media(given.file)
        with lock:
            sheet = Sheet.open(root, settings)
            place = sheet.find(body["key"]) if body.get("key") else len(sheet.lines)
            old = sheet.lines[place] if body.get("key") else None
            new = sheet.filled(old or [], given.cells()) if given else None
            sheet.replace(place, old, new)
            history.append((place, new, old))
        return state()

    @app.post("/api/undo")
    def undo() -> dict[str, Any]:
        request.get_json()  # a plain form on another site can't send JSON
        with lock:
            if history:
                Sheet.open(root, settings).replace(*history.pop())
        return state()

    if not state()["files"]:
        raise UserError(f"{root} holds no video or audio files.")
    return app
