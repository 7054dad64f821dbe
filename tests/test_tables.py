import re
import shutil
import subprocess

import pytest

import media
from emofuse.reporting import tables
from emofuse.tabular import Marked
from projects import Workshop, command, shell
from studies import PARAMS, feature_project, write_corpus


def cells(path):
    """A Markdown table's rows, by their first cell."""
    header, _, *rows = (
        [c.strip() for c in line.split("|")[1:-1]] for line in path.read_text().splitlines() if line[:1] == "|"
    )
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


@pytest.mark.parametrize("task", ["classification", "regression", "multilabel"])
def test_a_runs_table_has_the_reports_scores_and_intervals(task, tmp_path, tmp_path_factory, monkeypatch):
    shop = feature_project(tmp_path_factory, task)
    assert command(monkeypatch, shop.folder, "table", "--out", tmp_path) is None
    for row, expected in zip(media.read_csv(tmp_path / "scores.csv"), shop.table("scores"), strict=True):
        for column in [*shop.metrics()["fusion"].keys() - {"clips"}, "low", "high"]:
            assert float(row[column]) == pytest.approx(float(expected[column]), abs=1e-4)
    shown, metric = cells(tmp_path / "scores.md"), "MAE" if task == "regression" else "Weighted F1"
    assert ("UAR" in shown["Late fusion"]) == (task == "classification")
    values = {name: float(row[metric].strip("*\\")) for name, row in shown.items()}
    best = (min if task == "regression" else max)(values.values())
    assert all(row[metric].startswith("**") == (values[name] == best) for name, row in shown.items())
    tested = [float(row["p"] or 1) for row in media.read_csv(tmp_path / "scores.csv")]
    stars = [row[metric].count("\\*") for row in shown.values()]
    assert stars == [(p < 0.05) + (p < 0.01) + (p < 0.001) for p in tested]
    latex = (tmp_path / "scores.tex").read_text()
    assert (
        r"\label{tab:scores}" in latex
        and "training.epochs=2" in latex
        and "24 clips of corpus, its test split" in latex
    )


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_ablate_compare_and_diff_know_which_way_is_better(task, tmp_path, tmp_path_factory, monkeypatch, capsys):
    source = feature_project(tmp_path_factory, task)
    shop = Workshop(shutil.copytree(source.folder, tmp_path / "project"), source.settings.model_dump())
    metric, sign = ("mae", -1) if task == "regression" else ("weighted_f1", 1)
    ruined = {"network.probes": False, "training.learning_rate": 1e-9}
    assert (
        command(monkeypatch, shop.folder, "ablate", "network.probes=false,true", "-S", "training.learning_rate=1e-9")
        is None
    )
    good, bad = media.read_csv(shop.folder / "ablations" / "network_probes.csv")
    assert good["setting"] == "network.probes=true" and sign * float(bad["gain"]) < 0
    assert sign * float(good[metric]) > sign * float(bad[metric])
    assert "training.learning\\_rate=1e-09" in (shop.folder / "ablations" / "network_probes.tex").read_text()

    for words in (["init", "-q"], ["add", "reports", "params.yaml"], ["commit", "-qm", "Train"], ["tag", "good"]):
        shell(shop.folder, "git", *words)
    shop.set(ruined).everything()
    assert command(monkeypatch, shop.folder, "compare", "good", "--out", "tables") is None
    before, after, *_ = media.read_csv(shop.folder / "tables" / "good-workspace.csv")
    expected = shop.metrics()["fusion"][metric] - source.metrics()["fusion"][metric]
    assert float(after["gain"]) == pytest.approx(expected, abs=2e-4) and sign * expected < 0 and not before["gain"]
    assert "got worse" in command(monkeypatch, shop.folder, "diff", "good")


def test_the_matrix_equals_the_pipelines_own_runs(tmp_path, monkeypatch):
    write_corpus(tmp_path / "a", "classification", split=False)
    write_corpus(tmp_path / "b", "classification", seed=1, names=["c0", "glad", "bored"], shift=3)
    corpora = {"a": {"data": "a"}, "b": {"data": "b", "use": "test"}}
    shop = Workshop(tmp_path, PARAMS | {"corpora": corpora, "corpus.labels": {"glad": "c1"}})
    assert command(monkeypatch, tmp_path, "matrix") is None
    rows = {(row["trained_on"], row["tested_on"]): row for row in media.read_csv(tmp_path / "tables" / "matrix.csv")}
    assert [int(row["clips"]) for row in rows.values()] == [72, 24, 72, 24] and not shop.project.features.exists()
    assert [bool(row["p"]) for row in rows.values()] == [False, True, True, False]
    shop.everything()
    for column in ("weighted_f1", "uar", "low", "high"):
        assert rows["a", "b"][column] == shop.table("scores")[0][column]
    written = (tmp_path / "tables" / "matrix.md").read_text()
    assert "| UAR | a |" in written and "a to b, the model lacks these classes" in written
    assert "a, cross-validated in 2 folds" in written and "b, its test split" in written


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_any_text_compiles_and_other_scripts_are_shown_and_announced(tmp_path, capsys):
    latin = "".join(map(chr, range(0x20, 0x180)))
    grid = ["[class]", "F1"], [["রাগ 😀", Marked("-1.5", True, 2)], ["*50% & $x_1$", "Ärger"]]
    tables.Table("ফল", grid, f"খুশি [a]. {latin}", [{"a": 1}]).write(str(tmp_path), False)
    assert "XeLaTeX" in capsys.readouterr().err
    (table,) = tmp_path.glob("*.tex")
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}\listoftables {table.read_text()}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}")
    for _ in range(2):
        log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
        assert log.returncode == 0, re.findall(rb"\n!.*", log.stdout)
    assert b"Missing character" not in (tmp_path / "paper.log").read_bytes()
    text = shell(tmp_path, "pdftotext", "paper.pdf", "-")
    assert "U+09B0 U+09BE U+0997" in text and "*50% & $x" in text
