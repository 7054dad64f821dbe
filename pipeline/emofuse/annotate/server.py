"""The annotation page's server. It serves only its folder's media, and only to its own page and its user."""

import mimetypes
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ValidationError

from emofuse import limits, weights
from emofuse.annotate import changes, playback
from emofuse.annotate.changes import Change, ConflictError, Fields, Seconds
from emofuse.annotate.sheet import Cells, Sheet
from emofuse.annotate.workspace import Workspace
from emofuse.errors import UnusableError, UserError
from emofuse.prepare.sound import Track

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Json = dict[str, Any]


class Save(BaseModel):
    before: Cells | None = None
    fields: Fields


class Delete(BaseModel):
    before: Cells


class Span(BaseModel):
    start: Seconds
    end: Seconds


def make_app(workspace: Workspace, project: Path, token: str) -> Flask:
    """`project` is the folder that pins Whisper's revision."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and modules then don't load
    app = Flask(__name__)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 20)
    _guard(app, token)
    _explain_errors(app)
    pictures = playback.Pictures()
    session = f"{workspace.root}\n{workspace.annotator}"

    def media() -> playback.Media:
        """A tab may have outlived its server, and another folder or annotator may have taken the port."""
        if request.args.get("session", session) != session:
            raise UserError("This address now serves another folder or annotator. Reload the page.")
        return workspace.media(request.args["file"]) or abort(404)

    def block() -> int:
        return max(request.args.get("block", 0, int), 0)

    def change(propose: Callable[[Sheet], Change]) -> Json:
        media()
        made, filled = workspace.manifest.change(propose)
        return {"change": made.model_dump(), "unknownSpeakers": filled}

    @app.get("/")
    def page() -> Response:
        response = app.send_static_file("index.html")
        response.set_cookie(_cookie_name(), token, httponly=True, samesite="Strict")
        return response

    @app.get("/api/folder")
    def folder() -> Json:
        return {"session": session, "annotator": workspace.annotator, "files": workspace.list_files()}

    @app.get("/api/view")
    def view() -> Json:
        media()
        return workspace.view(request.args["file"])

    @app.get("/api/facts")
    def facts() -> Json:
        return playback.facts(media())

    @app.get("/api/pictures")
    def picture_block() -> Json:
        return pictures.block(media(), block())

    @app.get("/api/sound")
    def sound_block() -> Response:
        return Response(playback.sound(media(), block()), mimetype="application/octet-stream")

    @app.get("/api/speech")
    def speech_blocks() -> Json:
        return playback.speech(media(), block() + 1)

    @app.post("/api/transcribe")
    def transcribe() -> Json:
        span, path, chosen = Span.model_validate(request.get_json()), media().path, workspace.settings.transcripts
        if not 0 < span.end - span.start <= limits.LONG_CLIP_SECONDS:
            raise UserError(f"Mark a range of up to {limits.LONG_CLIP_SECONDS} s to transcribe.")
        from emofuse.prepare import speech

        model = weights.model(chosen.model, project, digest=str)  # nothing is stored under the weights' digest
        return {"text": speech.transcribe(Track(path).read(span.start, span.end), model, chosen.language).strip()}

    @app.post("/api/save")
    def save() -> Json:
        body, file = Save.model_validate(request.get_json()), request.args["file"]
        return change(lambda sheet: changes.saving(sheet, file, body.before, body.fields, workspace.annotator))

    @app.post("/api/delete")
    def delete() -> Json:
        body = Delete.model_validate(request.get_json())
        return change(lambda _: changes.deleting(body.before, workspace.annotator))

    @app.post("/api/apply")
    def apply() -> Json:
        """Undo, redo or restore."""
        body = Change.model_validate(request.get_json())
        return change(lambda _: body)

    return app


def _cookie_name() -> str:
    """A browser shares a host's cookies among its ports, where other annotators may be running."""
    return f"emofuse-{request.host.rpartition(':')[2]}"


def _guard(app: Flask, token: str) -> None:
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


def _explain_errors(app: Flask) -> None:
    @app.errorhandler(UserError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 409 if isinstance(error, ConflictError) else 400

    @app.errorhandler(UnusableError)
    def explain_media(error: UnusableError) -> tuple[Json, int]:
        return {"error": f"{request.args['file']}: {error}."}, 400

    @app.errorhandler(ValidationError)
    def explain_field(error: ValidationError) -> tuple[Json, int]:
        return {"error": "; ".join(f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors())}, 400
