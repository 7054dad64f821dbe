"""Playing clips from the report's page, in a browser."""

import io
import shlex
import shutil

import numpy as np
import pytest
from PIL import Image

import media
import reports
from browsers import in_both_browsers
from emofuse.reporting import page as html
from emofuse.stages import report
from projects import Workshop
from reports import show, until

LEAD = "document.querySelector('.stage [controls]')"
HEARD = f"{LEAD}?.played.length && !{LEAD}.muted && ({LEAD}.mozHasAudio ?? {LEAD}.webkitAudioDecodedByteCount ?? true)"


@pytest.fixture(scope="module")
def studio(tmp_path_factory, tiny):
    return reports.studio(tmp_path_factory.mktemp("studio"), tiny)


@pytest.fixture
def copy(studio, tmp_path):
    """The project after it moved, which a test may change."""
    shutil.copytree(studio.folder, tmp_path / "moved")
    return Workshop(tmp_path / "moved", studio.settings.model_dump())


def play(page, shop, id):
    page.goto("about:blank")
    show(page, shop).fill("[name=search]", id)
    page.click("#list .id")


@in_both_browsers
def test_a_clip_plays_with_sound_and_large(browser_page, studio):
    for id in ("s3-joy-0", "s0-joy-0", "odd name", "absolute", "sound"):
        play(browser_page, studio, id)
        until(browser_page, HEARD)
        assert not browser_page.locator(".trouble:visible").count()
        if id != "sound":
            box = browser_page.locator(".stage video").bounding_box()
            assert box["height"] > 400 and box["y"] + box["height"] < browser_page.viewport_size["height"]
    browser_page.keyboard.press("Escape")
    until(browser_page, "!document.querySelector('audio, video')")


@in_both_browsers
@pytest.mark.parametrize("id", ["span", "late"])
def test_a_span_plays_from_its_start_to_its_end_and_again(browser_page, studio, id):
    """`late` has timestamps that start at 3 s, and its sound in another file."""
    page = browser_page
    play(page, studio, id)
    for _ in range(2):
        until(page, f"{HEARD} && {LEAD}.paused && {LEAD}.currentTime > 2")
        first, last = page.evaluate(f"[{LEAD}.played.start(0), {LEAD}.currentTime]")
        assert first == pytest.approx(1.5, abs=0.05) and last == pytest.approx(2.7, abs=0.25)
        frame = np.asarray(Image.open(io.BytesIO(page.locator(".stage video").screenshot())))
        assert 22 <= media.number_of(frame[:20]) <= 29
        page.keyboard.press("Space")
        until(page, f"{LEAD}.currentTime < 2.5")


@in_both_browsers
def test_what_a_browser_cannot_play_is_said_with_something_in_its_place(browser_page, studio):
    page = browser_page
    play(page, studio, "avi")
    assert "can't play this kind of file" in page.inner_text(".trouble")
    assert page.evaluate("document.querySelector('.stage img').naturalWidth") == 160
    *options, path = shlex.split(page.inner_text(".trouble code"))
    assert options == ["ffplay", "-autoexit", "-ss", "1", "-t", "2"] and (studio.project.reports / path).is_file()
    play(page, studio, "mpeg4")
    until(page, HEARD)
    assert "no picture" in page.inner_text(".trouble") and page.locator(".stage img").is_visible()
    play(page, studio, "dolby")
    page.wait_for_selector(".trouble:has-text('no sound')")
    play(page, studio, "lost")
    assert "no media at hand" in page.inner_text(".stage") and "lost.mp4" in page.inner_text("#viewer .problem")


def test_a_page_without_its_corpus_says_so_and_takes_another_folder(browser_page, studio, copy):
    play(browser_page, copy, "odd name")
    until(browser_page, HEARD)
    shutil.rmtree(copy.folder / "corpus")
    play(browser_page, copy, "s3-joy-1")
    assert "is not at ../corpus/s3-joy-1.mp4" in browser_page.inner_text(".trouble")
    assert browser_page.locator(".stage img").is_visible()
    browser_page.set_input_files(".trouble input", studio.folder / "corpus")
    until(browser_page, HEARD)


def test_media_that_no_extractor_reads_plays_too_also_from_a_named_corpus(browser_page, copy):
    copy.set({"video": [], "audio": [], "corpora": {"first": {"data": "corpus"}}}).everything()
    play(browser_page, copy, "span")
    assert browser_page.inner_text("#viewer h2") == "first/span"
    until(browser_page, HEARD)


def test_faces_stop_at_the_size_limit_and_errors_get_them_first(browser_page, copy, monkeypatch):
    monkeypatch.setattr(html, "PAGE_BYTES", most := (copy.project.reports / "index.html").stat().st_size - 20_000)
    report.run(copy.project, copy.settings)
    assert (copy.project.reports / "index.html").stat().st_size <= most + len(html.STILLS)
    faces = show(browser_page, copy).eval_on_selector_all(".play", "all => all.map(own => own.children.length)")
    assert 1 in faces[:3] and not any(faces[-3:]) and "only the first" in browser_page.inner_text("#faces")


def test_only_the_page_has_paths_and_it_can_do_without(browser_page, studio, copy):
    assert not [path for path in studio.project.reports.rglob("*.*") if str(studio.folder) in path.read_text("utf-8")]
    report.run(copy.project, copy.set({"report.media": False}).settings)
    page = (copy.project.reports / "index.html").read_text("utf-8")
    assert not [own for own in (".mp4", ".wav", "secret", "far away", "../", "furious", "UklGR") if own in page]
    play(browser_page, copy, "lost")
    assert "missing or unreadable" in browser_page.inner_text("#viewer") and browser_page.locator(".stage").is_hidden()


def test_training_clips_are_found_but_never_doubted_and_one_epoch_is_drawn(browser_page, studio):
    page = show(browser_page, studio, "#clips?group=split%3A+train")
    assert page.locator("#list li:has-text('a training clip, not scored')").count() == 18
    assert not page.locator("#list .flag, #list .right, #list .wrong").count()
    assert "no interval: all test clips are of one speaker" in page.inner_text("h1")
    counts = reports.follow_links(page, "td a")
    assert len(counts) >= 6 and all(shown == listed for shown, listed in counts)
    curve = page.locator("[data-name='learning mnn']")
    assert curve.locator("circle:has(title)").count() == 2 and curve.locator(".kept").text_content() == "kept: epoch 1"


def test_the_demo_plays(browser_page, tmp_path):
    from emofuse.corpus import demo

    demo._encode(tmp_path / "demo.mp4", [Image.new("RGB", (demo.SIDE,) * 2)] * 3, np.ones(4800, np.int16))
    browser_page.goto((tmp_path / "demo.mp4").as_uri())
    until(browser_page, f"document.querySelector('video').videoWidth === {demo.SIDE}")
