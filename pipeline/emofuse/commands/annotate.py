"""`emofuse annotate FOLDER`."""

import logging
import secrets
from argparse import Namespace
from pathlib import Path

from werkzeug.serving import make_server

from emofuse import settings
from emofuse.annotate.server import make_app
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings.corpus import CorpusSettings


def run(arguments: Namespace) -> None:
    folder, project = Path(arguments.folder).resolve(), Project.find()
    chosen = settings.load(project.params) if project.params.exists() else settings.Settings()
    corpus = next(
        (s.corpus for s in chosen.each_corpus().values() if project.resolve(s.data) == folder), CorpusSettings()
    )
    token = secrets.token_hex(24)
    app = make_app(folder, corpus, arguments.classes.split(",") if arguments.classes else [], token)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", arguments.port, app, threaded=True)
    say(
        f"Open http://127.0.0.1:{server.server_port}/?token={token} to annotate {folder}. "
        "Every change is saved at once; Ctrl-C stops."
    )
    server.serve_forever()
