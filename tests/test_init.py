import json
import re

import pytest

from emofuse.files import file_digest
from projects import ROOT, command, shell


def test_init_commits_a_project_and_keeps_the_users_files(tmp_path, monkeypatch):
    (tmp_path / ".gitignore").write_text("mine\n")
    (tmp_path / "notes.txt").write_text("private")
    assert command(monkeypatch, tmp_path, "init", ".") is None
    assert shell(tmp_path, "git", "status", "--short") == "?? notes.txt\n"
    assert (tmp_path / ".gitignore").read_text().startswith("mine\n")
    assert "extract@video" in shell(tmp_path, "dvc", "stage", "list")


def test_init_again_upgrades_unedited_files_and_refuses_edited_ones(tmp_path, monkeypatch):
    command(monkeypatch, tmp_path, "init", ".")
    name, record = "pipeline/emofuse/limits.py", tmp_path / "pipeline" / "installed.json"
    current = (tmp_path / name).read_text()
    (tmp_path / name).write_text("OLDER = 1\n")
    (tmp_path / "params.yaml").write_text("seeds: 9\n")
    assert name in command(monkeypatch, tmp_path, "init", ".")
    assert (tmp_path / name).read_text() == "OLDER = 1\n"

    record.write_text(json.dumps(json.loads(record.read_text()) | {name: file_digest(tmp_path / name)}))
    assert command(monkeypatch, tmp_path, "init", ".") is None
    assert (tmp_path / name).read_text() == current
    assert (tmp_path / "params.yaml").read_text() == "seeds: 9\n"


def test_a_new_project_has_the_branch_and_the_pages_that_are_cited(tmp_path, monkeypatch):
    command(monkeypatch, tmp_path, "init", ".")
    assert shell(tmp_path, "git", "branch", "--show-current") == "main\n"
    sources = "".join(path.read_text() for path in (tmp_path / "pipeline").rglob("*.py"))
    cited = set(re.findall(r"docs/\w+\.md", sources))
    assert cited and cited <= set(shell(tmp_path, "git", "ls-files").split())


def test_init_commits_and_replaces_none_of_the_users_files(tmp_path, monkeypatch):
    for name in ("docs/data.md", "pipeline/mine.py"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("mine")
    (tmp_path / ".gitignore").write_bytes(b"# caf\xe9\r\n*.mkv")
    assert command(monkeypatch, tmp_path, "init", ".") is None
    assert shell(tmp_path, "git", "status", "--short", "--ignored") == "?? docs/data.md\n?? pipeline/mine.py\n"
    assert (tmp_path / "docs" / "data.md").read_text() == "mine"
    assert (tmp_path / ".gitignore").read_bytes().startswith(b"# caf\xe9\r\n*.mkv\n")


@pytest.fixture
def marked(tmp_path, monkeypatch):
    """A project whose own code can be told from the installed code, and a subfolder of it."""
    project = tmp_path / "project"
    command(monkeypatch, tmp_path, "init", project)
    (project / "pipeline" / "emofuse" / "api.py").write_text("extract = 'own'\n")
    (project / "pipeline" / "emofuse" / "commands" / "check.py").write_text("def run(_): print('own')\n")
    (project / "notebooks").mkdir()
    return project / "notebooks"


def installed(folder, *words, **more):
    """Run Python with the checkout as the installed emofuse."""
    return shell(folder, "python", *words, PYTHONPATH=str(ROOT / "pipeline"), **more)


def script(folder):
    """The `emofuse` command, as pip writes it."""
    (folder / "emofuse").write_text("from emofuse.cli import main\nmain()\n")
    return folder / "emofuse"


def test_commands_and_the_api_run_the_projects_code(marked, tmp_path):
    show = "print(emofuse.extract == 'own')"
    assert installed(marked, script(tmp_path), "check") == "own\n"
    assert installed(marked, "-c", "from emofuse.api import extract; print(extract)") == "own\n"
    assert installed(marked, "-c", f"import emofuse; {show}") == "True\n"
    assert installed(tmp_path, "-c", f"import emofuse, os; os.chdir({str(marked)!r}); {show}") == "True\n"
    assert installed(tmp_path, "-c", f"import emofuse; {show}", EMOFUSE_CODE="project/pipeline") == "True\n"
    where = ("-c", "import emofuse; print(emofuse.__file__)")
    assert installed(tmp_path, *where).startswith(str(ROOT))
    marked.parent.chmod(0o1777)
    assert installed(marked, *where).startswith(str(ROOT))


def test_workers_run_their_parents_code(marked, tmp_path):
    code = (
        f"import os; from emofuse.parallel import in_processes; os.chdir({str(marked)!r}); "
        "print(*in_processes(lambda _: __import__('emofuse').__file__, [0], 1))"
    )
    assert installed(marked, "-c", code).startswith(str(marked.parent))
    assert installed(tmp_path, "-c", code).startswith(str(ROOT))


def test_an_upgrade_runs_the_installed_code_and_keeps_added_files(tmp_path, monkeypatch):
    project = tmp_path / "project"
    command(monkeypatch, tmp_path, "init", project)
    package, record = project / "pipeline" / "emofuse", project / "pipeline" / "installed.json"
    older = {"pipeline/emofuse/__init__.py": "", "pipeline/emofuse/cli.py": "def main(): print('older')\n"}
    older["pipeline/emofuse/dropped.py"] = ""
    for name, source in older.items():
        (project / name).write_text(source)
    record.write_text(json.dumps(json.loads(record.read_text()) | {n: file_digest(project / n) for n in older}))
    (package / "corpus" / "layouts" / "mine.py").write_text("# mine\n")
    (project / "features" / "index" / "fitting").mkdir(parents=True)  # as version 0.1.0 leaves it

    assert installed(project, script(tmp_path), "cache") == "older\n"
    assert "now holds" in installed(project, script(tmp_path), "init", ".")
    assert "total" in installed(project, script(tmp_path), "cache")
    assert (package / "corpus" / "layouts" / "mine.py").exists() and not (package / "dropped.py").exists()
