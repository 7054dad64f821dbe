"""`emofuse init DIR`: a project with its own copy of the code, so that it keeps what made its results."""

import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from emofuse.commands import recipe
from emofuse.errors import UserError
from emofuse.files import file_digest, read_json, write_bytes, write_json, write_text
from emofuse.progress import say
from emofuse.provenance import PACKAGE

OURS = ("dvc.yaml", "pipeline/__main__.py", ".dvc/.gitignore")  # upgraded with the package
THEIRS = ("params.yaml", ".dvc/config")  # written once
LISTS = (".gitignore", ".dvcignore")  # our lines are added to the user's
RECORD = "pipeline/installed.json"


def run(arguments: Namespace) -> None:
    folder = Path(arguments.folder).resolve()
    if not shutil.which("git"):
        raise UserError("DVC needs git. Install it and run this again.")
    # A wheel carries the project's files inside the package, and a checkout around it.
    template = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
    if folder / "pipeline" / "emofuse" == PACKAGE:
        raise UserError(f"{folder} holds the emofuse that is running. Choose another folder.")
    code = {
        f"pipeline/emofuse/{path.relative_to(PACKAGE).as_posix()}": path
        for path in sorted(PACKAGE.rglob("*"))
        if path.is_file()
    }
    files = {name: path for name, path in code.items() if not {"__pycache__", "template"} & set(name.split("/"))}
    upgrading = (folder / RECORD).exists()
    _install(folder, files | {name: template / name for name in OURS})

    for name in THEIRS:
        if not (folder / name).exists():
            write_bytes(folder / name, (template / name).read_bytes())
            if name == "params.yaml":
                recipe.apply(folder / name, "default", kept=())  # a checkout's own may have been changed
    for name in LISTS:
        lines = (folder / name).read_text().splitlines() if (folder / name).exists() else []
        lines += [line for line in (template / name).read_text().splitlines() if line not in lines]
        write_text(folder / name, "\n".join(lines) + "\n")
    if upgrading:
        say(f"{folder} now holds this version's code. Review it with `git status`, and commit it.")
    else:
        _commit(folder, ["pipeline", *OURS, *THEIRS, *LISTS])
        say(f"{folder} is ready. Go there and run `dvc repro` for the synthetic demo, then set `data` in params.yaml.")


def _install(folder: Path, files: dict[str, Path]) -> None:
    """Nothing is written unless every file that would be replaced or removed is as we left it."""
    before: dict[str, str] = read_json(folder / RECORD) if (folder / RECORD).exists() else {}
    after = {name: file_digest(path) for name, path in files.items()}
    present = {name: file_digest(folder / name) for name in before | after if (folder / name).exists()}
    if edited := [name for name, digest in present.items() if digest not in (before.get(name), after.get(name))]:
        raise UserError(
            f"These files in {folder} hold edits, so nothing was changed: "
            f"{', '.join(edited)}.\nMove them away or undo the edits, and run this again."
        )
    for name in present.keys() - after.keys():
        (folder / name).unlink()
    for name, path in files.items():
        if present.get(name) != after[name]:
            write_bytes(folder / name, path.read_bytes())
    write_json(folder / RECORD, after)


def _commit(folder: Path, paths: list[str]) -> None:
    def git(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=False)

    known = git("var", "GIT_COMMITTER_IDENT").returncode == 0
    identity = [] if known else ["-c", "user.name=emofuse", "-c", "user.email=emofuse@localhost"]
    for words in (
        ["init"],
        ["add", "--", *paths],
        [*identity, "commit", "--message", "Start an emofuse project", "--", *paths],
    ):
        if (result := git(*words)).returncode:
            raise UserError(f"The files are in {folder}, but git failed: {result.stderr.strip()}")
