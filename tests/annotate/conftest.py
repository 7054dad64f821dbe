import shutil

import pytest

from annotating import Tab, app, make_videos, serving


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    return make_videos(tmp_path_factory.mktemp("videos"))


@pytest.fixture
def folder(tmp_path, videos):
    return shutil.copytree(videos, tmp_path / "videos")


@pytest.fixture
def manifest(folder):
    return folder / "manifest.csv"


@pytest.fixture
def tab(folder, browser_page):
    with serving(app(folder)) as address:
        yield Tab(browser_page, address)
