"""`emofuse init DIR`: a project with its own copy of the code, so that it keeps what made its results."""

import hashlib
import io
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from ruamel.yaml import YAML

from emofuse import ownership
from emofuse.commands import recipe
from emofuse.errors import UserError
from emofuse.files import file_digest, read_json, write_bytes, write_json
from emofuse.progress import say, warn
from emofuse.provenance import PACKAGE

UPGRADED = ("dvc.yaml", "pipeline/__main__.py", ".dvc/.gitignore")  # as the package and the docs are
WRITTEN_ONCE = ("params.yaml", "weights.lock", ".dvc/config")
EXTENDED = (".gitignore", ".dvcignore")  # our lines are added to the user's
RECORD = "pipeline/installed.json"


def run(arguments: Namespace) -> None:
    folder = Path(arguments.folder).resolve()
    if not shutil.which("git"):
        raise UserError("DVC needs git. Install it and run this again.")
    if folder / "pipeline" / "emofuse" == PACKAGE.resolve():
        raise UserError(f"{folder} holds the emofuse that is running. Choose another folder.")
    # A wheel carries the project's files inside the package, and a checkout around it.
    template = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
    upgrading = (folder / RECORD).exists()
    has_run = upgrading or (folder / "pipeline" / "emofuse").is_dir()
    ownership.refuse(list(ownership.strangers(folder) if has_run else ownership.contents(folder)), folder)
    written = _install(folder, _shipped(template))

    for name in (name for name in WRITTEN_ONCE if not (folder / name).exists()):
        write_bytes(folder / name, (template / name).read_bytes())
        if name == "params.yaml":
            recipe.apply(folder / name, "default", kept=())  # a checkout's own may have been changed
    for name in EXTENDED:
        _extend(folder / name, template / name)
    if not (folder / "dvc.lock").exists():
        write_bytes(folder / "dvc.lock", _unrun_lock(folder / "dvc.yaml"))
    if upgrading:
        say(f"{folder} now holds this version's code. Review it with `git status`, and commit it.")
    else:
        _commit(folder, [*written, RECORD, *WRITTEN_ONCE, *EXTENDED, "dvc.lock"])
        say(f"{folder} is ready. Go there and run `dvc repro` for the synthetic demo, then set `data` in params.yaml.")


def _shipped(template: Path) -> dict[str, Path]:
    """Each file's name in a project, and where it is now."""
    inside = (path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*")) if path.is_file())
    code = [name for name in inside if name.parts[0] != "template" and "__pycache__" not in name.parts]
    docs = [f"docs/{path.name}" for path in sorted((template / "docs").glob("*.md"))]
    files = {f"pipeline/emofuse/{name.as_posix()}": PACKAGE / name for name in code}
    return files | {name: template / name for name in (*UPGRADED, *docs)}


def _install(folder: Path, files: dict[str, Path]) -> list[str]:
    """Nothing is written unless every file that would be replaced or removed is as we left it."""
    before: dict[str, str] = read_json(folder / RECORD) if (folder / RECORD).exists() else {}
    after = {name: file_digest(path) for name, path in files.items()}
    present = {name: file_digest(folder / name) for name in before | after if (folder / name).exists()}
    edited = [name for name, digest in present.items() if digest not in (before.get(name), after.get(name))]
    kept = [name for name in edited if name.startswith("docs/")]
    if clashing := [name for name in edited if name not in kept]:
        raise UserError(
            f"These files in {folder} are yours or hold your edits, and this version has others in their place: "
            f"{', '.join(clashing)}.\nNothing was changed. Move them away or undo the edits, and run this again."
        )
    for name in present.keys() - after.keys() - set(kept):
        (folder / name).unlink()
    for name, path in files.items():
        if name not in kept and present.get(name) != after[name]:
            write_bytes(folder / name, path.read_bytes())
    write_json(folder / RECORD, after)
    if kept:
        warn(f"Kept your own {', '.join(kept)}.")
    return [name for name in files if name not in kept]


def _extend(path: Path, ours: Path) -> None:
    old = path.read_bytes() if path.exists() else b""
    if missing := [line for line in ours.read_bytes().splitlines() if line and line not in old.splitlines()]:
        with path.open("ab") as file:
            file.write((b"\n" if old else b"") + b"\n".join(missing) + b"\n")


def _unrun_lock(pipeline: Path) -> bytes:
    """A dvc.lock that gives each output the hash of nothing. `dvc exp run` warns of every output that has none."""
    stages = {}
    for name, stage in YAML(typ="safe").load(pipeline)["stages"].items():
        for key in stage.get("foreach", [""]):
            paths = [out if isinstance(out, str) else next(iter(out)) for out in stage.get("do", stage)["outs"]]
            outs = [{"path": path.replace("${key}", key), "hash": "md5", "md5": _empty_hash(path)} for path in paths]
            stages[f"{name}@{key}" if key else name] = {"cmd": "not run yet", "outs": outs}
    text = io.BytesIO()
    YAML().dump({"schema": "2.0", "stages": stages}, text)
    return text.getvalue()


def _empty_hash(output: str) -> str:
    """DVC hashes a folder by the JSON list of its files."""
    content, suffix = (b"", "") if output in ownership.FILES else (b"[]", ".dir")
    return hashlib.md5(content, usedforsecurity=False).hexdigest() + suffix


def _commit(folder: Path, paths: list[str]) -> None:
    def git(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=False)

    known = git("var", "GIT_COMMITTER_IDENT").returncode == 0
    identity = [] if known else ["-c", "user.name=emofuse", "-c", "user.email=emofuse@localhost"]
    for words in (
        ["-c", "init.defaultBranch=main", "init"],
        ["add", "--force", "--", *paths],  # the user's own patterns, such as `*.mkv`, may match files of ours
        [*identity, "commit", "--message", "Start an emofuse project", "--", *paths],
    ):
        if (result := git(*words)).returncode:
            raise UserError(f"The files are in {folder}, but git failed: {result.stderr.strip()}")
