"""Kill `dvc repro` at random moments, and fill its disk. The next run must give the undisturbed metrics.json."""

import argparse
import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ENVIRONMENT, new_project, read_csv, run, show, write_manifest

CLIPS = 24


def results(project: Path) -> list[bytes]:
    return [(project / "reports" / name).read_bytes() for name in ("metrics.json", "predictions.csv")]


def kill_after(project: Path, seconds: float) -> str:
    """Returns the stage that was running, or nothing if the run had finished."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            ["dvc", "repro"], cwd=project, env=ENVIRONMENT, stdout=log, stderr=log, start_new_session=True
        )
        time.sleep(seconds)
        finished = process.poll() is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        log.seek(0)
        stages = [line[18:].strip() for line in log if line.startswith("> python pipeline")]
    return "" if finished else stages[-1] if stages else "start-up"


def fill_disk(project: Path, spare: int) -> str:
    """Run with only `spare` bytes free, then free the rest. Returns the error."""
    with (project.parent / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(project).free - spare)
    result = subprocess.run(["dvc", "repro"], cwd=project, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    (project.parent / "filler").unlink()
    if not result.returncode or "Traceback" in result.stderr:
        sys.exit(f"A full disk did not give a clean error:\n{result.stderr}")
    return next(line for line in result.stderr.splitlines() if "space" in line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder in the manifest layout, with video, text and speakers")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument(
        "--small-disk", type=Path, help="a folder on a file system under 1 GB that may be filled, such as a tmpfs"
    )
    arguments = parser.parse_args()
    if arguments.small_disk and shutil.disk_usage(arguments.small_disk).total > 1 << 30:
        sys.exit("--small-disk must be on a file system of its own, under 1 GB.")
    with tempfile.TemporaryDirectory() as temporary:
        work, rows = Path(temporary), read_csv(arguments.corpus / "manifest.csv")
        chosen = random.Random(0).sample(rows, CLIPS)
        write_manifest(work, [row | {"video": str(arguments.corpus.resolve() / row["video"])} for row in chosen])
        blank = new_project(work / "blank", {"data": str(work), "splits.folds": 2, "seeds": 1})
        seconds = run(shutil.copytree(blank, work / "calm"), "dvc", "repro").seconds
        expected, same = results(work / "calm"), []

        def finish(project: Path, fault: str) -> None:
            run(project, "dvc", "repro")
            same.append(results(project) == expected)
            show(fault, "same results" if same[-1] else "DIFFERENT")
            shutil.rmtree(project)

        if arguments.small_disk:
            project = shutil.copytree(blank, arguments.small_disk / "full")
            finish(project, fill_disk(project, spare=6_000_000))
        moments, wanted = random.Random(0), len(same) + arguments.kills
        while len(same) < wanted:
            moment, project = moments.uniform(0, seconds), shutil.copytree(blank, work / "killed")
            if stage := kill_after(project, moment):
                finish(project, f"killed at {moment:.1f} s, in {stage}")
            else:
                shutil.rmtree(project)
    sys.exit(not all(same))


if __name__ == "__main__":
    main()
