import pytest
from sklearn import metrics

import media
from emofuse import tabular

NASTY = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1> আমি ভালো"


def test_metrics_and_classes_agree_with_scikit_learn_on_the_predictions(trained):
    rows = trained.table("predictions")
    truth = [row["label"] for row in rows]
    assert list(trained.metrics()) == ["fusion", "mnn", "video", "audio", "text", "majority"]
    for model, scores in trained.metrics().items():
        answers = [row[model] for row in rows]
        expected = {
            "weighted_f1": metrics.f1_score(truth, answers, average="weighted"),
            "macro_f1": metrics.f1_score(truth, answers, average="macro"),
            "accuracy": metrics.accuracy_score(truth, answers),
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
    rows = nasty.table("predictions")
    assert page.locator("#clips tbody tr").count() == sum(row["label"] != row["fusion"] for row in rows) > 0

    page.click('.matrix[data-model="0"] button[data-label="2"][data-answer="2"]')
    assert page.locator("#clips tbody tr").count() == sum(row["label"] == row["fusion"] == "sadness" for row in rows)
    page.select_option("#label", "-1")
    page.select_option("#answer", "-1")
    page.fill("#search", "ভালো")
    assert NASTY in page.inner_text("#clips tbody")
    assert (
        page.evaluate(
            "document.querySelector('#clips img').decode().then(() => "
            "document.querySelector('#clips img').naturalWidth)"
        )
        == 240
    )
    assert page.locator("#clips .pair").count() == 6
    assert page.evaluate("window.hacked") is None
    assert [url for url in fetched if not url.startswith("data:")] == [page.url]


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
    assert "ভালো" not in page and "furious" not in page and "/9j/" not in page


def test_markdown_and_latex_are_escaped():
    assert tabular.as_markdown(["a"], [["x|<b>"]]).splitlines()[2] == r"| x\|\<b\> |"
    assert r"50\% a\_b \textbackslash{}x \\" in tabular.as_latex(["a"], [[r"50% a_b \x"]])
    assert tabular.unguard(tabular.guard("'=x")) == "'=x"
