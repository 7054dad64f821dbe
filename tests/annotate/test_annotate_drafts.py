"""No reload, slow load or failed save loses a draft."""

import threading

from flask import request
from playwright.sync_api import expect

from annotating import DRAFT, Tab, app, ingested, serving, write_rows
from browsers import in_both_browsers
from emofuse.annotate import playback


@in_both_browsers
def test_a_draft_outlives_everything_but_its_save(tab, folder, manifest):
    write_rows(manifest, 3)
    tab.reload()
    tab.start_draft()
    tab.click(0, "Delete")
    tab.press("Control+z")
    tab.click(1, "Edit")
    tab.press("2", "PageDown")
    assert tab.draft() == ("…–…", "")
    tab.press("PageUp")
    other = tab.another()
    other.type("text", "")
    tab.reload()
    assert tab.draft() == DRAFT and other.draft() == ("…–…", "")
    tab.page.close()
    heir = other.another()
    assert heir.draft() == DRAFT
    heir.press("x")
    heir.says("Cleared")
    heir.press("Home", "b")
    heir.says("The draft is back")
    heir.press("1")
    assert [(clip.start, clip.text) for clip in ingested(folder)][-1] == (20, "unsaved")


def test_a_draft_outlives_its_server(folder, browser_page):
    with serving(app(folder)) as address:
        tab = Tab(browser_page, address)
        tab.start_draft()
    tab.press("1")
    tab.says("The server has stopped")
    assert tab.draft() == DRAFT


def test_a_range_is_never_saved_under_a_file_that_is_still_loading(tab, folder, manifest, monkeypatch):
    loaded, facts = threading.Event(), playback.facts
    monkeypatch.setattr(playback, "facts", lambda file: loaded.wait(20) and facts(file))
    tab.start_draft()
    tab.page.select_option("#file", "b.mp4")
    tab.press("1")
    tab.says("Mark a start")
    for key in ("i", "ArrowRight", "o", "2", "PageUp"):
        tab.page.keyboard.press(key)
    loaded.set()
    tab.says("Saved")
    assert [(clip.video, clip.start, clip.end, clip.text) for clip in ingested(folder)] == [("b.mp4", 0, 0.2, "")]
    assert tab.draft() == DRAFT


def test_work_goes_on_during_a_slow_save_that_fails(folder, browser_page):
    application, answered = app(folder), threading.Event()
    application.before_request(
        lambda: ({"error": "Full."}, 400) if request.method == "POST" and answered.wait(20) else None
    )
    with serving(application) as address:
        tab = Tab(browser_page, address)
        tab.start_draft()
        browser_page.keyboard.press("1")
        expect(browser_page.locator("#text")).to_have_value("")
        browser_page.fill("#text", "the next")
        answered.set()
        tab.says("the draft is kept. Full.")
        assert tab.draft()[1] == "the next"
        expect(browser_page.locator("#deleted")).to_contain_text("unsaved")
