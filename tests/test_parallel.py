"""The pool of worker processes."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from emofuse.parallel import in_processes
from projects import ROOT, environment

BUSY = """
import os, time
from emofuse.parallel import in_processes

def work(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

list(in_processes(work, range(8), 2))
"""


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_busy_workers_end_with_their_parent(stop, tmp_path):
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + BUSY
    options = {"cwd": tmp_path, "env": environment(PYTHONPATH=str(ROOT / "pipeline")), "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **options) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        try:
            parent.send_signal(stop)
            parent.wait(60)
            for _ in range(200):
                time.sleep(0.1 * any(map(alive, workers)))
            assert not any(map(alive, workers))
        finally:
            for process in filter(alive, workers):
                process.kill()
            parent.kill()


def test_workers_are_reused_and_have_one_thread(monkeypatch):
    def describe(_):
        import numpy  # noqa: F401
        import threadpoolctl

        return os.getpid(), {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    first, second = (list(in_processes(describe, [0], 1)) for _ in range(2))
    assert first == second
    assert first[0][1] == {1}


def test_a_worker_that_grows_is_not_restarted():
    def grow(megabytes):
        sys.kept = getattr(sys, "kept", b"") + b"x" * (megabytes << 20)
        time.sleep(0.6)  # loky looks once a second
        return os.getpid()

    assert len(set(in_processes(grow, [0, 320, 0, 0], 1))) == 1


def test_a_failure_reaches_the_caller_and_the_next_call_works():
    with pytest.raises(ValueError):
        list(in_processes(int, ["x", *"123456789" * 3], 2))
    assert list(in_processes(int, "123", 2)) == [1, 2, 3]


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads in /proc")
def test_the_face_detector_starts_no_threads_once_torch_is_loaded():
    script = (
        "import os, numpy, torch; from emofuse.prepare import yunet\n"
        "torch.set_num_threads(2); threads = len(os.listdir('/proc/self/task'))\n"
        "yunet.detect(numpy.zeros((96, 96, 3), 'uint8'))\n"
        "assert len(os.listdir('/proc/self/task')) == threads and torch.get_num_threads() == 2"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT / "pipeline")
