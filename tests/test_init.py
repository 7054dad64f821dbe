import json

from emofuse.files import file_digest
from projects import command, shell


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
