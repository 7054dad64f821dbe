"""No key, click, second tab or hand edit loses a row."""

import os

import pytest
from playwright.sync_api import expect

import media
from annotating import DRAFT, Tab, app, command, ingested, serving, write_rows
from browsers import LAPTOP, in_both_browsers
from emofuse.corpus import index
from emofuse.prepare import sampling
from emofuse.stages import ingest
from projects import Workshop


def starts(folder):
    return [clip.start for clip in ingested(folder)]


@in_both_browsers
def test_ranges_marked_by_keys_alone_are_the_frames_that_the_pipeline_cuts(folder, browser_page, tiny):
    with command(folder, "--classes", "anger,fear,joy,sadness") as address:
        tab = Tab(browser_page, address)
        for count, move in enumerate(["ArrowRight", "ArrowUp", "Shift+ArrowLeft", "ArrowRight"], 1):
            tab.press(move, "i", *["ArrowRight"] * 9, "o", "t")
            browser_page.keyboard.type(f"কথা {count} zio")
            tab.press("Enter", "13"[count % 2])
        assert tab.shown() == 68
        tab.reload()
        tab.press("z")
        tab.says("Undid saving 0:05.900–0:06.900 (anger)")
        tab.press("Home", ".", "s", "A", "n", "n", "Enter", "2")
        expect(browser_page.locator("#classes")).to_contain_text("fear (1)")
    shop = Workshop(folder.parent, tiny | {"data": "videos", "corpus.columns": {"speaker": None}})
    ingest.run(shop.project, shop.settings)
    sources = index.read_sources(shop.project.index, "video")
    spans = [[media.number_of(f) for f in sampling.sample(folder / s.path, 64, s.start, s.end)] for s in sources]
    assert spans == [list(range(first, first + 10)) for first in (1, 49, 60)]
    assert [(clip.label, clip.speaker, clip.text) for clip in ingested(folder)] == [
        ("fear", "ann", "কথা 1 zio"),
        ("joy", "unknown", "কথা 3 zio"),
        ("anger", "unknown", "কথা 2 zio"),
    ]


@in_both_browsers
def test_undo_is_the_tabs_own_and_has_a_redo(tab, folder):
    other = tab.another()
    tab.save(2)
    other.save(4)
    tab.press("z")
    tab.says("Undid saving 0:02.000–0:02.300 (anger)")
    tab.press("Control+z")
    tab.says("Nothing to undo")
    assert starts(folder) == [4]
    tab.press("y")
    tab.says("Redid saving")
    assert starts(folder) == [2, 4]


def test_a_deleted_row_comes_back_intact_after_its_columns_have_moved(tab, manifest):
    manifest.write_text("video,start,end,label,note\na.mp4,1,2,joy,first\na.mp4,3,4,fear,second\n")
    tab.reload()
    tab.click(0, "Delete")
    manifest.write_text("mood,note,video,start,end,label\ncalm,second,a.mp4,3,4,fear\n")
    tab.press("z")
    tab.says("Undid deleting")
    assert manifest.read_text() == "mood,note,video,start,end,label\n,first,a.mp4,1,2,joy\ncalm,second,a.mp4,3,4,fear\n"


@in_both_browsers
def test_a_deleted_row_can_be_restored_after_a_restart(tab, folder, manifest):
    write_rows(manifest, 3)
    original = manifest.read_text()
    tab.reload()
    tab.click(1, "Delete")
    assert starts(folder) == [0, 2]
    with serving(app(folder)) as address:
        later = tab.another(address)
        later.page.click("summary")
        expect(later.page.locator("#deleted")).to_contain_text("row 1")
        later.press("b")
        later.says("Restored")
    assert manifest.read_text() == original


@pytest.mark.parametrize("moment", ["fsync", "link"])
def test_a_hand_edit_during_a_save_is_kept(tab, folder, manifest, monkeypatch, moment):
    tab.save(2)
    real = getattr(os, moment)

    def edit_by_hand(*arguments):
        monkeypatch.undo()
        real(*arguments)
        with manifest.open("a") as file:
            file.write("a.mp4,9,10,fear,,\n")

    monkeypatch.setattr(os, moment, edit_by_hand)
    tab.start_draft()
    tab.press("1")
    tab.says("changed by another program")
    assert starts(folder) == [2, 9] and tab.draft() == DRAFT
    tab.press("1")
    assert starts(folder) == [2, 9, 20]


def test_no_slip_loses_a_row(tab, folder):
    page = tab.page
    for second in (2, 4, 6, 8):
        tab.save(second)
    tab.rows.first.get_by_text("Delete").dblclick(delay=80)
    tab.press("Enter", "Enter")
    assert starts(folder) == [4, 6, 8]
    for _ in range(12):
        page.keyboard.down("z")
    page.keyboard.up("z")
    tab.says("Undid deleting")
    tab.press("Control+Shift+Z")
    tab.says("Redid deleting")
    tab.press("Control+Shift+Z")
    assert starts(folder) == [4, 6, 8]
    tab.start_draft()
    for word in ("Aziz", "aziz 1", "zoe", "Zia 2", "bob"):
        tab.press("t", "Enter")
        page.keyboard.type(word)
        tab.says("Typing outside a box")
    page.wait_for_timeout(400)
    tab.idle()
    assert starts(folder) == [4, 6, 8] and tab.draft() == DRAFT


def test_changing_a_class_changes_nothing_else(tab, manifest):
    written = 'video,start,end,label,text\na.mp4,0:01.23456,,Fear,"one\ntwo "\n'
    manifest.write_text(written)
    tab.reload()
    tab.click(0, "Edit")
    assert tab.shown() == 13
    tab.press("3")
    assert manifest.read_text() == written.replace("Fear", "joy")


@pytest.mark.parametrize("box", [[], ["t", "!"]])
def test_escape_ends_an_edit(tab, folder, box):
    tab.save(2, text="kept")
    tab.click(0, "Edit")
    tab.press(*box, "Escape")
    tab.save(4)
    assert [(clip.start, clip.text) for clip in ingested(folder)] == [(2, "kept"), (4, "")]
    assert tab.page.locator("#deleted tr").count() == bool(box)


def test_an_edit_of_a_row_that_changed_meanwhile_is_kept_and_can_be_saved(tab, folder, manifest):
    write_rows(manifest, 1)
    tab.reload()
    tab.click(0, "Edit")
    tab.type("text", "mine")
    manifest.write_text("video,start,end,label,text\na.mp4,0,0.5,joy,theirs\n")
    tab.press("3")
    tab.says("'text' has been changed")
    assert ingested(folder)[0].text == "theirs"
    tab.press("3")
    assert [clip.text for clip in ingested(folder)] == ["mine"]


@in_both_browsers
def test_the_editor_and_its_messages_are_in_view_on_a_laptop(tab, manifest):
    write_rows(manifest, 29)
    tab.reload()
    tab.click(24, "Edit")
    manifest.write_text(manifest.read_text() + f"a.mp4,{'long ' * 60},9,joy,\n")
    tab.press("1")
    tab.says("is not a time")
    for part in [
        *tab.page.locator("[data-command]:visible, #classes button, canvas, #text, #status").all(),
        tab.rows.nth(24),
    ]:
        box = part.bounding_box()
        assert (
            box["y"] >= 0
            and box["y"] + box["height"] <= LAPTOP["height"]
            and box["x"] + box["width"] <= LAPTOP["width"]
        )
    assert tab.page.locator("[data-command]:not(:has(kbd)), #classes button:not(:has(kbd))").count() == 0
    tab.page.set_viewport_size({"width": 390, "height": 700})
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(tab.status).to_be_in_viewport(ratio=0.99)


def test_one_key_reaches_the_transcript_and_its_text_stays_text(tab):
    tab.mark(2)
    tab.press("t")
    tab.page.keyboard.type("<img src=x>")
    tab.press("Enter", "1")
    expect(tab.rows).to_contain_text("<img src=x>")
    tab.page.evaluate(
        "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'ট', code: 'KeyT', bubbles: true}))"
    )
    expect(tab.page.locator("#text")).to_be_focused()
