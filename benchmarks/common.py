"""Running and timing commands as a user would."""

import contextlib
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from ruamel.yaml import YAML

from emofuse.settings import load

IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "benchmark"), ("EMAIL", "benchmark@localhost"))
}
ENVIRONMENT = os.environ | IDENTITY | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


class Timed(NamedTuple):
    seconds: float
    gigabytes: float  # the peak, summed over the command's processes
    output: str
    core_seconds: float


def run(folder: Path, *words: object, **environment: str) -> Timed:
    with tempfile.TemporaryFile("w+") as log:
        start, peak, before = time.perf_counter(), 0, os.times()
        process = psutil.Popen(
            list(map(str, words)), cwd=folder, env=ENVIRONMENT | environment, stdout=log, stderr=subprocess.STDOUT
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        seconds = time.perf_counter() - start
        log.seek(0)
        if process.returncode:
            sys.exit(f"{words} failed:\n{log.read()}")
        return Timed(seconds, peak / 1e9, log.read(), sum(os.times()[2:4]) - sum(before[2:4]))


def new_project(folder: Path, params: dict[str, object], recipe: str = "default") -> Path:
    run(folder.parent, "emofuse", "init", folder)
    run(folder, "emofuse", "recipe", recipe)
    set_params(folder, params)
    return folder


def commit(project: Path) -> None:
    run(project, "git", "add", "--all")
    run(project, "git", "commit", "--message", "Reproduce")


def set_params(folder: Path, params: dict[str, object]) -> None:
    YAML().dump(load(folder / "params.yaml").changed(params).model_dump(mode="json"), folder / "params.yaml")


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_manifest(folder: Path, rows: list[dict[str, str]]) -> None:
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def show(name: str, value: str) -> None:
    print(f"{name:<62} {value}", flush=True)
