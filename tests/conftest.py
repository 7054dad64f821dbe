import os
from pathlib import Path

import pytest

os.environ.update(DVC_NO_ANALYTICS="1", ORT_DISABLE_TELEMETRY="1", LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1")
for name in ("DVC_ROOT", "DVC_EXP_NAME", "EMOFUSE_CODE", "EMOFUSE_STORE", "EMOFUSE_SCHEDULER"):
    os.environ.pop(name, None)

import hypothesis  # noqa: E402

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Params that put tiny stand-ins behind the three default extractors."""
    import standins

    return standins.tiny_params(tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    import media

    return media.make_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny, small_corpus):
    """A project that has run from end to end. Tests must not change it."""
    from projects import Workshop

    shop = Workshop(tmp_path_factory.mktemp("trained"), tiny | {"data": str(small_corpus)})
    shop.everything()
    return shop


@pytest.fixture
def shop(tmp_path, tiny, small_corpus):
    """A fresh project, with its own copy of the small corpus in `corpus`."""
    import shutil

    from projects import Workshop

    shutil.copytree(small_corpus, tmp_path / "corpus")
    return Workshop(tmp_path, tiny | {"data": "corpus"})


@pytest.fixture(scope="session")
def corpora():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real corpora in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def browsers():
    """Not for the session: while Playwright runs, its event loop keeps other tests from starting their own."""
    from browsers import running

    with running() as started:
        yield started


@pytest.fixture
def browser_page(browsers, request):
    with browsers.page(getattr(request, "param", "chromium")) as page:
        yield page
