"""The pipeline as users drive it. The tests share one project, and each leaves it as committed."""

import json
import re
import shutil

import pytest

from projects import ROOT, new_project, shell

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory, tiny, small_corpus):
    top = tmp_path_factory.mktemp("dvc")
    shutil.copytree(small_corpus, top / "corpus")
    shop = new_project(top / "project", tiny | {"data": "../corpus", "seeds": 1})
    assert "WARNING" not in shell(shop.folder, "dvc", "exp", "run")
    shell(shop.folder, "git", "add", "--all")
    shell(shop.folder, "git", "commit", "--message", "Reproduce")
    return shop.folder


@pytest.fixture
def project(built):
    yield built
    shell(built, "git", "checkout", "--force", "main")
    shell(built, "dvc", "checkout", "--force")


def ran(output):
    """The stages that ran, besides the two that always do."""
    return [name for name in re.findall(r"Running stage '(.*)'", output) if name not in ("plan", "ingest")]


def test_only_what_changed_runs_again(project):
    assert ran(shell(project, "dvc", "repro")) == []
    assert shell(project, "git", "status", "--short") == ""
    assert str(project.parent) not in (project / "dvc.lock").read_text()
    assert ran(shell(project, "dvc", "exp", "run", "-S", "fusion=hadamard")) == ["fusion", "report"]
    assert re.search(r"fusion +concat +hadamard", shell(project, "dvc", "params", "diff"))
    shell(project, "dvc", "plots", "diff")
    assert "confusion" in (project / "dvc_plots" / "index.html").read_text()
    append(project, "stages/train.py", "# A comment.")
    assert ran(shell(project, "dvc", "repro")) == []


def append(project, module, line):
    with (project / "pipeline" / "emofuse" / module).open("a") as file:
        file.write(f"{line}\n")


def test_a_fusion_added_to_the_project_runs_in_dvc_and_in_the_installed_commands(project):
    fusions = project / "pipeline" / "emofuse" / "models" / "fusions"
    (fusions / "largest.py").write_text((fusions / "sum.py").read_text().replace(".sum(0)", ".amax(0)"))
    try:
        assert "fusion" in ran(shell(project, "dvc", "exp", "run", "-S", "fusion=largest"))
        answer = shell(project / "reports", "python", ROOT / "pipeline", "predict", "--text", "happy", "--json")
        assert "probabilities" in answer
    finally:
        (fusions / "largest.py").unlink()


def test_a_typo_says_that_it_stays_and_how_to_undo_it(project):
    for change in ("fusion=hadamad", "audio=[wisper]"):
        message = shell(project, "dvc", "exp", "run", "-S", change, check=False).stderr
        assert "Did you mean" in message and "stays in params.yaml" in message
        shell(project, *re.search(r"git checkout .*", message)[0].split())
        assert shell(project, "git", "status", "--short", "params.yaml") == ""


def test_a_fresh_clone_extracts_and_keeps_the_users_recordings(project):
    clone = project.with_name("clone")
    shell(project, "git", "clone", ".", clone)
    shutil.copytree(project.with_name("corpus"), clone / "features" / "audio")
    before = sorted((clone / "features" / "audio").iterdir())
    for words in (["exp", "run", "-S", "data=features"], ["repro"]):
        assert "would delete them" in shell(clone, "dvc", *words, check=False).stderr
        assert sorted((clone / "features" / "audio").iterdir()) == before

    (clone / "features" / "audio").rename(clone / "recordings")
    output = shell(clone, "dvc", "exp", "run", "extract", "-S", "data=recordings", EMOFUSE_STORE=project / ".emofuse")
    assert "WARNING" not in output
    assert (clone / "features" / "audio" / "whisper.h5").is_file()


def test_features_share_their_disk_space_with_dvcs_cache(project):
    cached = {path.stat().st_ino for path in (project / ".dvc" / "cache" / "files").rglob("*")}
    assert (project / "features" / "audio" / "whisper.h5").stat().st_ino in cached


def test_temp_and_queued_experiments_share_the_store_and_can_be_compared(project):
    output = shell(project, "dvc", "exp", "run", "--temp", "--name", "three", "-S", "extractors.xlmr.layers=[1]")
    assert "xlmr: 24 computed" in output and "extract@video" not in ran(output)
    for name in ("sum", "average"):
        shell(
            project,
            "dvc",
            "exp",
            "run",
            "--queue",
            "--name",
            name,
            "-S",
            f"fusion={name}",
            "-S",
            "precision=float32",
            "-S",
            "video=[]",
            "-S",
            "audio=[]",
        )
    shell(project, "dvc", "exp", "run", "--run-all", "--jobs", "2")
    try:
        assert shell(project, "dvc", "queue", "status").count("Success") == 2
    finally:
        shell(project, "dvc", "queue", "stop")
    assert len(list((project / ".emofuse" / "entries" / "xlmr").rglob("*.entry"))) >= 48
    assert re.search(r"fusion +\d+\.\d +\d+\.\d +[+-]", shell(project, "python", "pipeline", "compare", "three", "sum"))

    predictions = project / "reports" / "predictions.csv"
    fewer = predictions.read_text().splitlines()[:-1]
    predictions.unlink()
    predictions.write_text("\n".join(fewer))
    assert "different test rows" in shell(project, "python", "pipeline", "compare", "main", check=False).stderr


def test_a_branch_that_worsens_a_score_fails_the_diff_in_a_shallow_clone(project, tmp_path):
    shell(project, "git", "checkout", "-b", "worse")
    shell(project, "dvc", "exp", "run", "-S", "network.probes=false", "-S", "training.learning_rate=0.000001")
    shell(project, "git", "commit", "--all", "--message", "Hardly train")
    shell(tmp_path, "git", "clone", "--depth=1", "--branch=worse", project.as_uri(), "clone")
    result = shell(tmp_path / "clone", "python", "pipeline", "diff", "main", check=False)
    assert result.returncode == 1
    assert re.search(r"\| fusion \| [\d.]+ \| [\d.]+ \| -[\d.]+ \| regression", result.stdout)
    assert "| network.probes | True | False |" in result.stdout
    assert "regression" not in shell(tmp_path / "clone", "python", "pipeline", "diff", "main", "--margin", "1")
    assert "base has no metrics" in shell(project, "python", "pipeline", "diff", "main~1")


def test_a_colleague_with_the_features_and_no_media_can_ablate(project, tmp_path):
    shell(tmp_path, "git", "clone", project, "colleague")
    clone = tmp_path / "colleague"
    for folder, verb in ((project, "push"), (clone, "pull")):
        shell(folder, "dvc", "remote", "add", "--local", "--force", "--default", "shelf", tmp_path / "shelf")
        shell(folder, "dvc", verb)
    assert b"base64" in (project / "reports" / "index.html").read_bytes()
    assert not [path for path in (tmp_path / "shelf").rglob("*") if path.is_file() and b"base64" in path.read_bytes()]
    assert "reports/index.html" not in shell(project, "git", "log", "--all", "--name-only", "--format=")
    assert "fusion=hadamard" in shell(clone, "python", "pipeline", "ablate", "fusion")
    shell(clone, "dvc", "freeze", "ingest")
    assert ran(shell(clone, "dvc", "exp", "run", "-S", "fusion=sum")) == ["fusion", "report"]
    assert json.loads((clone / "reports" / "metrics.json").read_text())["fusion"]["clips"] == 24
    append(clone, "stages/train.py", "EDITED = True")
    assert ran(shell(clone, "dvc", "repro")) == ["unimodal", "fusion", "mnn"]
