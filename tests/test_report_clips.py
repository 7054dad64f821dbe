"""Finding clips in the report's page, in a browser."""

import pytest
from sklearn.metrics import f1_score

import media
import reports
from browsers import in_both_browsers
from emofuse.reporting import clip_list, page_tables
from emofuse.stages import report
from reports import FEAR_IN_ONE, FEAR_IN_TWO, listed, show


@pytest.fixture
def crowd(tmp_path_factory):
    return reports.crowd(tmp_path_factory.getbasetemp())


@pytest.fixture
def page(browser_page, crowd):
    return show(browser_page, crowd)


def ids(rows, **cells):
    return sorted(row["id"] for row in rows if cells.items() <= row.items())


def search(page, words):
    page.fill("[name=search]", words)
    return sorted(listed(page))


@in_both_browsers
def test_search_finds_a_speaker_and_a_clip_that_was_answered_rightly(page, crowd):
    assert search(page, "01") == search(page, " ০১") == [f"01-{take}" for take in range(reports.TAKES)]
    page.click("#count a:has-text('in some field')")
    assert "07-0" in listed(page)
    right = next(row["id"] for row in crowd.table("predictions") if row["label"] == row["fusion"])
    assert search(page, right) == [right]
    page.select_option("[name=show]", "errors")
    page.click("text=1 more clip outside these filters")
    assert listed(page) == [right]
    assert search(page, reports.UNLABELLED) == [reports.UNLABELLED]


@in_both_browsers
def test_search_finds_a_text_however_it_is_typed(page):
    assert search(page, FEAR_IN_ONE) == search(page, FEAR_IN_TWO) == ["02-0", "03-0"]
    typed = {
        "04-0": ("cafe", "CAFE\u0301", "straße", "don't", "dont café!", "ｃａｆｅ"),
        "05-0": ("1971", "١٩٧١", "১৯৭১ সালে।"),
        "06-0": ("র্যাব", "র\u200c্যাব", "হঠাৎ"),
        "07-0": ("zerowidth", "ROOM\u00a0 01"),
        "08-0": ("the end",),
    }
    for id, spellings in typed.items():
        assert [search(page, spelling) for spelling in spellings] == [[id]] * len(spellings)
    assert search(page, "(.*") == []


def test_no_speaker_problem_or_transcript_is_cut(page, crowd):
    rows, speakers = crowd.table("predictions"), page.locator("#speakers ~ div").first.locator("tbody tr")
    shown = {cells[0]: float(cells[3]) for cells in (row.split("\t") for row in speakers.all_inner_texts())}
    for speaker, score in shown.items():
        truth, answers = zip(*((row["label"], row["fusion"]) for row in rows if row["speaker"] == speaker), strict=True)
        assert score == pytest.approx(100 * f1_score(truth, answers, average="weighted"), abs=0.06)
    assert len(shown) == reports.SPEAKERS and list(shown.values()) == sorted(shown.values())
    page.click("#problems ~ div a:text('no transcript is given')")
    assert sorted(listed(page)) == ids(crowd.table("problems"), problem="no transcript is given")
    assert page.inner_text("#count b") == "255 of 480 clips"
    show(page, crowd, "#clips?search=08-0")
    assert page.inner_text("#list .transcript") == reports.LONG_TEXT and len(reports.LONG_TEXT) == 700


def test_a_cut_is_said(browser_page, crowd, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(clip_list, "MOST_CLIPS", 100)
        patched.setattr(page_tables, "SPEAKERS", 5)
        report.run(crowd.project, crowd.settings)
        text = show(browser_page, crowd, "#clips?show=errors").inner_text("body")
    report.run(crowd.project, crowd.settings)
    assert "The 5 worst of 60 speakers" in text and "holds 100 of the 480 clips" in text
    assert sorted(listed(browser_page)) == ids(
        row for row in crowd.table("predictions") if row["label"] != row["fusion"]
    )


def test_a_clip_without_a_transcript_has_no_text_answer_and_no_words(page, crowd):
    for id in ("01-7", "09-0"):
        search(page, id)
        assert page.locator("#list .answer.absent").all_text_contents() == ["textabsent"]
    manifest = media.read_csv(crowd.folder / "corpus" / "manifest.csv")
    with_text = [row for row in manifest if row["label"] == "anger" and row["text"].strip("\u200b")]
    header, *lines = (row.split("\t") for row in page.locator("#corpus ~ div").first.locator("tr").all_inner_texts())
    anger = next(dict(zip(header, line, strict=True)) for line in lines if line[0] == "anger")
    assert float(anger["words a clip"]) == pytest.approx(int(anger["words"]) / len(with_text), abs=0.05)
    absent = page.locator("[data-name='confusion text'] a[aria-label*='as absent'] text:first-of-type")
    assert sum(map(int, absent.all_text_contents())) == 256


@in_both_browsers
def test_a_cell_a_speaker_and_a_subgroup_lead_to_their_clips(page, crowd):
    rows = crowd.table("predictions")
    page.click("[data-name='confusion audio'] a[aria-label^='fear as fear']")
    assert page.locator("#filters").bounding_box()["y"] < 200
    assert sorted(listed(page)) == ids(rows, label="fear", audio="fear")
    page.click("#speakers ~ div a:text-is('42')")
    assert sorted(listed(page)) == ids(rows, speaker="42")
    page.click("#subgroups ~ div a:text-is('m')")
    assert sorted(listed(page)) == ids(rows, gender="m")


def test_every_count_leads_to_as_many_clips(page):
    counts = reports.follow_links(page, "td a, .matrix a", most=80)
    assert len(counts) > 40 and all(shown == listed for shown, listed in counts)


@in_both_browsers
def test_the_address_holds_the_state(page):
    def state():
        return page.evaluate("""() => [
            ...[...document.forms[0].elements].map((control) => control.value),
            ...["#count b", "#list", "#viewer[open] h2"].map((part) => document.querySelector(part)?.textContent),
        ]""")

    steps = [
        lambda: page.click("[data-name='confusion video'] a[aria-label^='joy as joy']"),
        lambda: page.click("#pages a"),
        lambda: page.locator("[name=search]").press_sequentially("sad"),
        lambda: page.click("#list .id >> nth=0"),
        lambda: page.keyboard.press("ArrowRight"),
        lambda: page.click("#viewer button"),
        lambda: page.select_option("[name=label]", "fear"),
    ]
    states = [state()]
    for step in steps:
        before = page.evaluate("location.href")
        step()
        reports.until(page, f"location.href !== {before!r}")
        states.append(state())
    travel = "by => new Promise((done) => { addEventListener('popstate', () => done()); history.go(by); })"
    for by, expected in [*((-1, own) for own in states[-2::-1]), *((1, own) for own in states[1:5])]:
        page.evaluate(travel, by)
        assert state() == expected
    page.reload()
    assert state() == states[4] and states[4][-1] != states[5][-1]


def test_an_address_from_another_report_is_read_as_far_as_it_fits(browser_page, crowd):
    page = show(browser_page, crowd, "#clips?model=svm&label=pride&speaker=42&page=9&clip=gone&show=constructor")
    assert page.inner_text("#count b") == "8 of 480 clips" and page.locator("#list li").count() == 8
    assert page.input_value("[name=model]") == "fusion" and page.locator("#viewer").is_hidden()


def test_wrong_labels_lead_the_doubtful_ones(page):
    page.click("a:has-text('with a doubtful label')")
    doubtful = listed(page)
    assert set(doubtful[:3]) == set(reports.MISLABELLED) and len(doubtful) < 25


def test_attention_is_drawn_only_where_it_was_learned(page, tmp_path_factory):
    page.goto(page.url + "#clips?clip=01-7")
    assert page.locator(".attention > :not([style])").all_inner_texts() == ["audio → video", "video → audio"]
    show(page, reports.crowd(tmp_path_factory.getbasetemp(), learning_rate=1e-9), "#clips?clip=01-7")
    assert page.locator(".probabilities").is_visible() and not page.locator(".attention").count()
