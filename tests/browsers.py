"""The system's Chromium and Firefox behind Playwright's one API. Firefox is driven over WebDriver BiDi."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
LAPTOP = {"width": 1366, "height": 657}  # what a browser's bars leave of a 1366x768 screen
# Marks a test that takes `browser_page`, which is otherwise Chromium's. Firefox can't emulate dark mode or print.
in_both_browsers = pytest.mark.parametrize(
    "browser_page", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)


class Browsers:
    """Starts each browser when it is first asked for."""

    def __init__(self, playwright):
        self._playwright, self.started = playwright, {}

    def _start(self, name):
        program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
        if not program:
            pytest.skip(f"needs {name.title()} on PATH")
        if name == "chromium":
            return self._playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        prefs = {"media.autoplay.default": 0, "media.cubeb.force_mock_context": True}  # a stand-in sound card
        return self._playwright.firefox.launch(channel="moz-firefox", executable_path=program, firefox_user_prefs=prefs)

    @contextmanager
    def page(self, name="chromium"):
        """A tab in a fresh profile; `page.context.new_page()` opens another. A script's error in any fails the test."""
        if name not in self.started:
            self.started[name] = self._start(name)
        context, errors = self.started[name].new_context(viewport=LAPTOP), []
        context.on("weberror", lambda fault: errors.append(fault.error))
        try:
            yield context.new_page()
        finally:
            context.close()
        assert not errors, errors


@contextmanager
def running():
    with sync_playwright() as playwright:
        browsers = Browsers(playwright)
        yield browsers
        for browser in browsers.started.values():
            browser.close()
