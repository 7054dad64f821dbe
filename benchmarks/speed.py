"""Speed, memory and disk, each as a ratio to something measured on the same machine. `make bench` runs this.

With --work, a run that was stopped goes on where it was. Inputs and baselines are kept there for good, and our own
figures until the code changes.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import commands
import inputs
from common import commit, new_project, read_csv, run, show
from emofuse.files import file_digest, fingerprint, read_json, write_json
from emofuse.parallel import cores

HERE = Path(__file__).resolve().parent
TRIAL_CLIPS = 12  # on which the baseline's better worker count is found
PREDICT_CLIPS, PREDICT_RUNS = 60, 5
Lines = dict[str, str]


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work = options, work
        code = [*sorted((HERE.parent / "pipeline").rglob("*.py")), HERE.parent / "params.yaml"]
        self.runs = work / "runs" / fingerprint(list(map(file_digest, code)))[:8]
        self.runs.mkdir(parents=True, exist_ok=True)

    @cached_property
    def masters(self) -> inputs.Rows:
        return inputs.masters(self.options.corpus, self.work / "masters")

    def corpus(self, count: int) -> Path:
        return inputs.mixed(self.masters, self.work / "clips", count)

    def project(self, name: str, count: int) -> Path:
        return new_project(Path(tempfile.mkdtemp(prefix=name, dir=self.runs)), {"data": str(self.corpus(count))})

    def baseline(self, count: int, capped: bool = False) -> float:
        """B in seconds. Past --baseline-clips, it goes on at the rate that was measured."""
        measured = min(count, self.options.baseline_clips)

        def seconds(clips: int, workers: int) -> list[float]:
            words = (sys.executable, HERE / "baseline.py", self.corpus(measured), clips, workers)
            return list(map(float, run(self.work, *words, **(self.avx2 if capped else {})).output.split()[-2:]))

        def measure() -> list[float]:
            return seconds(measured, min((1, cores()), key=lambda workers: seconds(TRIAL_CLIPS, workers)[1]))

        start_up, busy = kept(self.work / f"baseline-{measured}{'-avx2' * capped}.json", measure)
        return start_up + busy * count / measured

    @cached_property
    def avx2(self) -> dict[str, str]:
        """The environment in which a command finds a CPU with AVX2 and nothing later."""
        run(self.work, "cc", "-O2", "-shared", "-fPIC", HERE / "avx2.c", "-o", "avx2.so")
        capped = {"LD_PRELOAD": str(self.work / "avx2.so")}
        if not self.has_only_avx2(**capped):
            sys.exit("The avx2 part needs x86 Linux with `cpuid_fault` in /proc/cpuinfo. Leave it out with --only.")
        return capped

    def has_only_avx2(self, **environment: str) -> bool:
        question = "import torch; print(*map(torch.cpu.get_capabilities().get, ('avx2', 'avx_vnni', 'avx512_f')))"
        return run(self.work, sys.executable, "-c", question, **environment).output.endswith("True False False\n")


def kept(path: Path, measure: Callable[[], Any]) -> Any:
    if not path.exists():
        write_json(path, measure())
    return read_json(path)


def against(base: float, seconds: float) -> str:
    return f"{seconds:.1f} s = B / {base / seconds:.1f}"


def cold(project: Path, base: float, count: int, **environment: str) -> tuple[float, Lines]:
    timed = run(project, "dvc", "repro", "extract", **environment)
    stats = [path.stat() for name in (".emofuse", "features", ".dvc/cache") for path in (project / name).rglob("*")]
    used = sum({stat.st_ino: stat.st_blocks * 512 for stat in stats}.values())
    heard = read_json(project / "features" / "prepared" / "waveforms" / "notes.json")["counts"]["seconds"]
    return timed.seconds, {
        f"Cold `dvc repro extract`, {count} clips (B = {base:.0f} s)": against(base, timed.seconds),
        "  memory; disk": f"{timed.gigabytes:.1f} GB; {used / count / 1000:.0f} KB a clip of {heard / count:.1f} s",
    }


def small(bench: Bench) -> Lines:
    count = bench.options.small
    base, project = bench.baseline(count), bench.project("small", count)
    lines = cold(project, base, count)[1]
    lines["  the rest of `dvc repro`"] = f"{run(project, 'dvc', 'repro').seconds:.1f} s"
    commit(project)
    for words in ("dvc exp run -S fusion=hadamard", "emofuse ablate fusion"):
        lines[f"  `{words}`"] = against(base, run(project, *words.split()).seconds)
    return lines


def large(bench: Bench) -> Lines:
    count = bench.options.large
    base = bench.baseline(count)
    seconds, lines = cold(project := bench.project("large", count), base, count)
    bench.corpus(count + max(count // 100, 1))
    more = run(project, "dvc", "repro", "extract").seconds
    return lines | {"  1% new clips": f"{more:.1f} s = cold / {seconds / more:.1f}"}


def avx2(bench: Bench) -> Lines:
    if bench.has_only_avx2():
        return {"At AVX2": "this CPU has nothing later, so the other parts are at AVX2"}
    count = bench.options.small
    base = bench.baseline(count, capped=True)
    title, figure = next(iter(cold(bench.project("avx2", count), base, count, **bench.avx2)[1].items()))
    return {f"{title}, at AVX2": figure}


def predict(bench: Bench) -> Lines:
    """Each side labels the same clips, by turns, with a model that it trained with its own default params.

    Both have today's libraries, but for PyAV, whose interface has changed.
    """
    ours, against_what = bench.project("predict", PREDICT_CLIPS), bench.options.against
    theirs, corpus = Path(tempfile.mkdtemp(prefix="earlier", dir=bench.runs)), bench.corpus(PREDICT_CLIPS)
    checkout, revision = (against_what, "HEAD") if os.path.isdir(against_what) else (HERE.parent, against_what)
    run(Path(checkout), "git", "archive", "--output", bench.runs / "earlier.tar", revision)
    shutil.unpack_archive(bench.runs / "earlier.tar", theirs)
    YAML().dump(YAML().load(theirs / "params.yaml") | {"data": str(corpus)}, theirs / "params.yaml")
    run(theirs, "git", "init")
    run(theirs, "pip", "install", "--target", "pipeline", "--constraint", "requirements.txt", "av")
    seconds = {ours: 0.0, theirs: 0.0}
    for project in seconds:
        run(project, "dvc", "repro", "fusion", "unimodal")
    for row in read_csv(corpus / "manifest.csv")[:PREDICT_RUNS]:
        for project in seconds:
            words = ("python", "pipeline", "predict", corpus / row["video"], "--text", row["text"])
            seconds[project] += run(project, *words).seconds / PREDICT_RUNS
    new, old = seconds.values()
    return {f"`emofuse predict`, one clip, against {against_what}": f"{new:.1f} s / {old:.1f} s = {new / old:.2f}"}


def tuning(bench: Bench) -> Lines:
    from tuning import ratios

    found = ratios(bench.options.texts or bench.options.corpus)
    return {name: f"{ratio:.1f} times a plain loop" for name, ratio in found.items()}


def models(bench: Bench) -> Lines:
    from models import CLIPS, measure

    return dict(measure(bench.options.corpus, name) for name in CLIPS)


def other_commands(bench: Bench) -> Lines:
    folder = Path(tempfile.mkdtemp(prefix="commands", dir=bench.runs))
    return commands.measure(bench.masters, folder, bench.options.small, bench.options.many)


def main() -> None:
    parts = {part.__name__: part for part in (small, large, avx2, predict, tuning, models, other_commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("corpus", type=lambda path: Path(path).resolve(), help="a manifest's folder: video and text")
    parser.add_argument("--texts", type=Path, help="a larger corpus of texts and labels, for the tuning part")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts), help="the parts to run")
    parser.add_argument("--work", type=Path, help="a folder to work in and keep, in place of a temporary one")
    parser.add_argument("--again", action="store_true", help="measure our side again, though the code is the same")
    parser.add_argument("--small", type=int, default=400, help="clips")
    parser.add_argument("--large", type=int, default=2000, help="clips")
    parser.add_argument("--many", type=int, default=14_000, help="clips of the other commands' large corpus")
    parser.add_argument("--baseline-clips", type=int, default=400, help="the most that the baseline is run on")
    parser.add_argument("--against", default="d908610", help="the checkout or git revision for the predict part")
    options = parser.parse_args()
    sizes = fingerprint(options.small, options.large, options.many, options.baseline_clips, options.against)[:8]
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options, (options.work or Path(temporary)).resolve())
        for name in options.only:
            path = bench.runs / f"{name}-{sizes}.json"
            if options.again:
                path.unlink(missing_ok=True)
            for line in kept(path, lambda name=name: parts[name](bench)).items():
                show(*line)


if __name__ == "__main__":
    main()
