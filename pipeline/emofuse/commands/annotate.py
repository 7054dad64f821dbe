"""`emofuse annotate FOLDER`."""

import logging
import secrets
from argparse import Namespace
from pathlib import Path

from werkzeug.serving import make_server

from emofuse import settings
from emofuse.annotate.server import make_app
from emofuse.annotate.workspace import Workspace
from emofuse.progress import say
from emofuse.project import Project


def run(arguments: Namespace) -> None:
    folder, project = Path(arguments.folder).resolve(), Project.find()
    chosen = settings.load(project.params) if project.params.exists() else settings.Settings()
    # The project's columns, labels and task are those of its own corpora.
    own = next(
        (alone for alone in chosen.each_corpus().values() if project.resolve(alone.data) == folder),
        settings.Settings(transcripts=chosen.transcripts),
    )
    workspace = Workspace(folder, own, (arguments.classes or "").split(","), arguments.annotator or "")
    token = secrets.token_hex(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", arguments.port, make_app(workspace, project.root, token), threaded=True)
    say(
        f"Open http://127.0.0.1:{server.server_port}/?token={token} to annotate {folder}. "
        "Every change is saved at once; Ctrl-C stops."
    )
    server.serve_forever()
