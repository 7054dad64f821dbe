"""Reading files as they were in a git revision or a DVC experiment."""

import subprocess

from emofuse.errors import UserError
from emofuse.project import Project


def _git(project: Project, *words: str) -> str | None:
    result = subprocess.run(["git", *words], cwd=project.workspace, capture_output=True, encoding="utf-8", check=False)
    return None if result.returncode else result.stdout


def commit_of(project: Project, revision: str) -> str:
    """Fetches a branch that the clone lacks, as the shallow clones of CI do."""

    def resolve(name: str) -> str:
        return (_git(project, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}") or "").strip()

    if commit := resolve(revision) or resolve(f"origin/{revision}"):
        return commit
    depth = ["--depth=1"] if _git(project, "rev-parse", "--is-shallow-repository") == "true\n" else []
    if _git(project, "fetch", *depth, "--end-of-options", "origin", revision.removeprefix("origin/")) is None:
        raise UserError(f"'{revision}' is neither in this clone nor on its origin. Check the name.")
    return resolve("FETCH_HEAD")


def committed(project: Project, commit: str, path: str) -> str:
    """Empty if the commit has no such file."""
    return _git(project, "show", f"{commit}:./{path}") or ""


def is_modified(project: Project, path: str) -> bool:
    return bool(_git(project, "diff", "--name-only", "HEAD", "--", path))


def read_output(project: Project, revision: str, path: str) -> str:
    """A pipeline output, from DVC's cache or its remote."""
    import dvc.api
    from dvc.exceptions import DvcException

    try:
        if revision == "workspace":
            return (project.workspace / path).read_text("utf-8")
        return str(dvc.api.read(path, repo=str(project.workspace), rev=revision, encoding="utf-8"))
    except (DvcException, FileNotFoundError) as error:
        raise UserError(
            f"Can't read {path} of '{revision}': {str(error).splitlines()[0]}\n"
            "`dvc exp list` names the experiments, and `dvc fetch --all-commits` brings results from a remote."
        ) from None
