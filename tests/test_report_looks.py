"""What the report's page says of its run, its charts, and how it looks on a phone, in the dark and in print."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import media
import reports
import studies
from browsers import in_both_browsers
from emofuse.training.predictions import read_all
from projects import Workshop
from reports import show

# The least contrast, as WCAG defines it, between any text and the nearest background behind it.
CONTRAST = """() => {
    const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (value) => (value <= 10 ? value / 3294 : ((value + 14) / 269) ** 2.4);
    const light = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, w, n) => sum + w * linear(parts(colour)[n]), 0.05);
    const behind = (own) => {
        const colour = getComputedStyle(own).backgroundColor;
        return parts(colour)[3] === 0 ? behind(own.parentElement) : colour;
    };
    return Math.min(...[...document.querySelectorAll("p, td, th, a, b, small, text, select, .flag")].map((own) => {
        const style = getComputedStyle(own);
        const ratio = light(own.matches("text") ? style.fill.replace("currentcolor", style.color) : style.color);
        return Math.max(ratio / light(behind(own)), light(behind(own)) / ratio);
    }));
}"""


@pytest.fixture
def crowd(tmp_path_factory):
    return reports.crowd(tmp_path_factory.getbasetemp())


@pytest.fixture
def page(browser_page, crowd):
    return show(browser_page, crowd)


def brightness(page):
    return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L")).mean()


def test_the_page_names_its_corpus_protocol_and_settings_and_explains_each_row(page, crowd):
    score = 100 * float(crowd.table("scores")[0]["weighted_f1"])
    assert page.title() == f"emofuse report: corpus, concat, weighted F1 {score:.1f}"
    protocol = page.inner_text("#protocol")
    assert "479 are scored" in protocol and "over 60 speakers" in protocol and "in 2 folds" in protocol
    assert {"training.epochs: 4", "text: ngrams", "adapt: none"} <= set(page.locator(".settings li").all_inner_texts())
    meanings = dict(zip(*(page.locator(f"#meanings {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert list(meanings) == list(crowd.metrics())
    assert "Meaningful Neural Network" in meanings["mnn"] and "commonest class" in meanings["majority"]


def test_an_adapted_run_says_so_and_explains_its_plain_rows(browser_page, tmp_path):
    shop = Workshop(tmp_path, studies.PARAMS | {"data": "corpus", "adapt": "speaker"})
    studies.write_corpus(tmp_path / "corpus", "classification")
    shop.everything()
    page = show(browser_page, shop)
    assert "adapted" in page.title() and "Adaptation: adapted to each speaker" in page.inner_text("#protocol")
    assert page.locator("#meanings dt").all_inner_texts() == list(shop.metrics())
    assert "The same model as mnn, without adaptation" in page.inner_text("dt:text-is('mnn_plain') + dd")
    counts = reports.follow_links(page, "[data-name='confusion fusion_plain'] a")
    assert counts and all(shown == listed for shown, listed in counts)


def test_a_curve_can_be_read_against_its_axes(page, crowd):
    chart = page.locator("[data-name='learning mnn'] svg")
    assert chart.locator(".axis").all_text_contents() == ["epoch", "loss"]
    ring, read = chart.locator("circle[fill=none]").first, []
    for ticks, side, below in zip(chart.locator(".ticks").all(), "xy", (0, 4), strict=True):
        marks = [
            (float(own.get_attribute(side)) - below, float(own.text_content())) for own in ticks.locator("*").all()
        ]
        assert len(marks) >= 3
        read.append(np.interp(float(ring.get_attribute(f"c{side}")), *zip(*sorted(marks), strict=True)))
    dev = np.array(read_all(crowd.project.models)["mnn"].notes["curves"][-1])[:, 1]
    assert read == pytest.approx([dev.argmin() + 1, dev.min()], abs=0.01)
    assert chart.locator(".kept").text_content() == f"kept: epoch {dev.argmin() + 1}"


def test_a_chart_is_saved_as_an_svg_that_stands_alone(page, tmp_path):
    """Playwright is not told of Firefox's downloads."""
    for name, words in (("scores", "Weighted F1"), ("confusion fusion", "predicted"), ("learning mnn", "kept")):
        with page.expect_download() as download:
            page.click(f"[data-name='{name}'] .save")
        assert download.value.suggested_filename == f"corpus-{name.replace(' ', '-')}.svg"
        download.value.save_as(saved := tmp_path / "chart.svg")
        root = ElementTree.parse(saved).getroot()
        assert root.tag == "{http://www.w3.org/2000/svg}svg" and words in "".join(root.itertext())
        assert not re.search(r"href|var\(|<style", saved.read_text("utf-8"))


@in_both_browsers
def test_nothing_overflows_or_is_tiny_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    heights = page.eval_on_selector_all("svg text", "all => all.map(own => own.getScreenCTM().a * 11).filter(Boolean)")
    assert min(height for height in heights if height > 1e-6) >= 9
    page.goto(page.url + "#clips?clip=08-0")
    assert page.eval_on_selector("#viewer", "own => own.open && own.scrollWidth <= own.clientWidth")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_in_both_colour_schemes(page, scheme):
    page.emulate_media(color_scheme=scheme)
    assert (brightness(page) < 60) == (scheme == "dark") and page.evaluate(CONTRAST) >= 4.5


def test_print_keeps_the_bars_every_column_and_the_problems(page, tmp_path):
    page.emulate_media(color_scheme="dark")
    page.pdf(path=(pdf := tmp_path / "report.pdf"), format="A4")
    text = " ".join(media.run("pdftotext", pdf, "-").decode().split())
    last_columns = page.locator("tbody tr:last-child td:last-child").all_inner_texts()
    assert all(words in text for words in ("no transcript is given", "calibration", "Settings", *last_columns))
    sheet = np.asarray(Image.open(io.BytesIO(media.run("pdftoppm", "-png", "-r", 40, "-l", 1, pdf))), int)
    assert sheet.mean() > 200 and (sheet[:150, :, 2] - sheet[:150, :, 0] > 40).sum() > 1000
