import re

import pytest
from sklearn import metrics

import media
from emofuse import tabular
from projects import command, shell

NASTY = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1> আমি ভালো"


def test_metrics_and_classes_agree_with_scikit_learn_on_the_predictions(trained):
    rows = trained.table("predictions")
    truth = [row["label"] for row in rows]
    assert list(trained.metrics()) == ["fusion", "network", "late", "mnn", "video", "audio", "text", "majority"]
    for model, scores in trained.metrics().items():
        answers = [row[model] for row in rows]
        expected = {
            "weighted_f1": metrics.f1_score(truth, answers, average="weighted"),
            "macro_f1": metrics.f1_score(truth, answers, average="macro"),
            "accuracy": metrics.accuracy_score(truth, answers),
            "uar": metrics.balanced_accuracy_score(truth, answers),
            "clips": 24,
        }
        assert scores == pytest.approx(expected, abs=1e-4)
        recalls = [float(row["recall"]) for row in trained.table("classes") if row["model"] == model]
        assert recalls == pytest.approx(metrics.recall_score(truth, answers, average=None), abs=1e-5)


@pytest.fixture
def nasty(shop):
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    for row in rows:
        row["label"] = row["label"].replace("joy", "=1+1").replace("anger", "<b>anger")
    rows[0] |= {"text": NASTY, "id": "@first"}
    rows[1]["label"] = "sadness"
    media.write_manifest(shop.folder / "corpus", rows)
    shop.everything()
    return shop


def test_the_page_works_offline_and_keeps_text_as_text(nasty, browser_page):
    page, fetched = browser_page, []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((nasty.project.reports / "index.html").as_uri())
    assert "best single modality" in page.inner_text("h1")
    page.click("table a:text-is('<b>anger')")
    assert page.inner_text("#count b") == "7 of 24 clips"
    page.click("text=Show all clips")
    page.fill("[name=search]", "ভালো")
    page.click("#list .id")
    assert page.inner_text("#list .transcript") == page.inner_text("#viewer .transcript") == NASTY
    assert page.evaluate("window.hacked") is None
    assert all(url.startswith(("data:", nasty.folder.as_uri())) for url in fetched)


def test_spreadsheets_get_no_formulas_and_media_can_be_left_out(nasty):
    cells = [
        cell
        for path in nasty.project.reports.rglob("*.csv")
        for row in media.read_csv(path)
        for cell in (*row, *row.values())
    ]
    assert "'=1+1" in cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    nasty.set({"report.media": False}).everything()
    page = (nasty.project.reports / "index.html").read_text("utf-8")
    assert "ভালো" not in page and "furious" not in page
    assert "UklGR" not in page and ".mp4" not in page


def test_markdown_and_latex_are_escaped():
    assert tabular.as_markdown(["a"], [["x|<b>"]]).splitlines()[2] == r"| x\|\<b\> |"
    assert r"50\% a\_b \textbackslash{}x \\" in tabular.as_latex(["a"], [[r"50% a_b \x"]])
    assert tabular.unguard(tabular.guard("'=x")) == "'=x"


def test_what_the_folds_cannot_keep_apart_stands_beside_the_score(shop, capsys):
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    media.write_manifest(shop.folder / "corpus", [{key: row[key] for key in ("id", "video", "label")} for row in rows])
    shop.everything()
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith(("fusion  ", "Fusion "))]
    assert len(lines) == 2 and all("speakers may overlap" in line for line in lines)
    assert all("speakers may overlap" in row["caveats"] for row in shop.table("scores"))
    assert re.search("<h1.*speakers may overlap", (shop.project.reports / "index.html").read_text("utf-8"))


def test_one_test_speaker_gets_no_interval_and_repeats_get_a_score_without_them(shop, capsys):
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    for row in rows:
        row["split"] = "test" if row["speaker"] == "s3" else "train"
    rows[-1] |= {"text": rows[0]["text"]}
    media.write_manifest(shop.folder / "corpus", rows)
    shop.set({"video": [], "audio": []}).everything()
    fusion, printed = shop.table("scores")[0], capsys.readouterr().out
    assert fusion["low"] == "" and "no interval" in fusion["caveats"] and "no interval" in printed
    fresh = [row for row in shop.table("predictions") if row["id"] != rows[-1]["id"]]
    expected = metrics.f1_score([row["label"] for row in fresh], [row["fusion"] for row in fresh], average="weighted")
    assert float(fusion["without_repeats"]) == pytest.approx(expected, abs=1e-5)
    assert "On the 5 test clips that repeat no training clip" in printed
    assert printed.count("networks trained") == 2, "the lone modality's model is trained once, beside the MNN"
    assert shop.metrics()["text"] == shop.metrics()["fusion"]


@pytest.mark.parametrize(("column", "value", "named"), [("label", "joy", "labels"), ("text", "new", "text inputs")])
def test_diff_says_first_when_the_corpus_changed(shop, monkeypatch, capsys, column, value, named):
    shop.set({"video": [], "audio": []}).everything()
    for words in (["init"], ["add", "params.yaml", "reports"], ["commit", "--message", "Base"]):
        shell(shop.folder, "git", *words)
    capsys.readouterr()
    assert command(monkeypatch, shop.folder, "diff", "HEAD") is None
    assert capsys.readouterr().out.startswith("### Weighted F1")
    rows = media.read_csv(shop.folder / "corpus" / "manifest.csv")
    media.write_manifest(shop.folder / "corpus", [rows[0] | {column: value}, *rows[1:]])
    shop.everything()
    capsys.readouterr()
    command(monkeypatch, shop.folder, "diff", "HEAD")
    assert re.match(f".*not comparable: their {named}", capsys.readouterr().out)
