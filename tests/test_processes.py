"""Work in other processes: under `kill -9`, in a pool and on Dask."""

import contextlib
import re
import subprocess
import sys
import time

import pytest

import media
from emofuse.stages import ingest, prepare
from projects import ROOT, environment, shell

pytestmark = pytest.mark.slow
EXTRACT = [sys.executable, ROOT / "pipeline", "extract", "video"]


@pytest.fixture
def undisturbed(shop, tmp_path, monkeypatch):
    """The features of a plain run, with the project left prepared and its own store empty of them."""
    rows = [
        {"video": media.clip(shop.folder / "corpus" / f"{n}.mp4", n % 3, n).name, "label": n % 3} for n in range(150)
    ]
    media.write_manifest(shop.folder / "corpus", rows)
    shop.set({"audio": [], "extractors.dinov2.side": 336})
    with monkeypatch.context() as patch:
        patch.setenv("EMOFUSE_STORE", str(tmp_path / "other store"))
        shop.extract()
    ingest.run(shop.project, shop.settings)
    prepare.run(shop.project, shop.settings, "video")
    return shop.feature_bytes()


def wait_for_entries(shop, process):
    while len(list(shop.project.store.glob("entries/dinov2/*/*.entry"))) < 20:
        assert process.poll() is None
        time.sleep(0.01)


def test_a_killed_extraction_resumes(shop, undisturbed):
    with subprocess.Popen(EXTRACT, cwd=shop.folder, env=environment()) as process:
        wait_for_entries(shop, process)
        process.kill()
    computed, reused = map(int, re.search(r"(\d+) computed, (\d+) reused", shell(shop.folder, *EXTRACT)).groups())
    assert computed > 0 and reused >= 20
    assert shop.feature_bytes() == undisturbed


def test_dask_gives_the_same_features_when_a_worker_is_killed(shop, undisturbed):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, **options))
        client = stack.enter_context(distributed.Client(cluster))
        worker = [
            "dask",
            "worker",
            cluster.scheduler_address,
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
        ]
        workers = [
            stack.enter_context(subprocess.Popen(worker, env=environment(PYTHONPATH=str(ROOT / "pipeline"))))
            for _ in range(2)
        ]
        for process in workers:
            stack.callback(process.kill)
        client.wait_for_workers(2, timeout=120)
        with subprocess.Popen(
            EXTRACT, cwd=shop.folder, env=environment(EMOFUSE_SCHEDULER=cluster.scheduler_address)
        ) as process:
            wait_for_entries(shop, process)
            workers[0].kill()
            assert process.wait(300) == 0
        assert list(client.run(lambda: len(sys.modules["emofuse.cache.jobs"]._built)).values()) == [1]
    assert shop.feature_bytes() == undisturbed


def test_preparing_in_processes_gives_the_same_files_as_in_threads(shop, tmp_path, monkeypatch):
    (shop.folder / "corpus" / "s0-joy-0.mp4").write_bytes(b"broken")

    def files():
        shop.extract()
        return shop.feature_bytes(), [path.read_bytes() for path in sorted(shop.project.features.glob("prepared/*/*"))]

    threaded = files()
    monkeypatch.setenv("EMOFUSE_STORE", str(tmp_path / "other store"))
    monkeypatch.setattr("emofuse.parallel.cores", lambda: 2)
    monkeypatch.setattr(prepare, "CLIPS_A_PROCESS", 5)
    with monkeypatch.context() as patch:
        patch.setattr("emofuse.prepare.frames.prepare", None)  # so only another process can do it
        prepare.run(shop.project, shop.settings, "video")
    assert files() == threaded
