"""Speed, memory and disk, each as a ratio to something measured in the same run. `make bench` runs this."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import inputs
from common import new_project, run, set_params, show, write_manifest
from emofuse.parallel import cores

Rows = list[dict[str, str]]


def disk_bytes(*folders: Path) -> int:
    stats = (path.stat() for folder in folders for path in folder.rglob("*") if path.is_file())
    return sum({stat.st_ino: stat.st_blocks * 512 for stat in stats}.values())


def extraction(work: Path, rows: Rows, arguments: argparse.Namespace) -> None:
    sample, corpus = arguments.baseline_clips, inputs.distinct(rows, work / "clips", arguments.baseline_clips)
    timings = []
    for workers, clips in ((1, sample // 4), (cores(), sample)):
        start_up, busy = map(
            float,
            run(work, sys.executable, Path(__file__).with_name("baseline.py"), corpus, clips, workers).output.split()[
                -2:
            ],
        )
        timings.append((busy / clips, start_up))
        show(
            f"baseline with {workers} workers, on {clips} clips",
            f"{busy / clips:.3f} s a clip, after {start_up:.1f} s of start-up",
        )
    per_clip, start_up = min(timings)

    for count in arguments.clips:
        base = start_up + per_clip * count
        project = new_project(work / f"cold{count}", {"data": str(inputs.distinct(rows, corpus, count))})
        cold = run(project, "dvc", "repro", "extract")
        show(
            f"cold `dvc repro extract`, {count} clips (B = {base:.0f} s)",
            f"{cold.seconds:.0f} s = B / {base / cold.seconds:.1f}, {cold.gigabytes:.1f} GB",
        )
        used = disk_bytes(project / ".emofuse", project / "features", project / ".dvc" / "cache")
        show("  store, features and DVC's cache", f"{used / count / 1000:.0f} KB a clip")
        if count == min(arguments.clips):
            experiments(project, base)
        if count == max(arguments.clips):
            inputs.distinct(rows, corpus, count + count // 100)
            more = run(project, "dvc", "repro", "extract").seconds
            show("  1% new clips", f"{more:.0f} s = cold / {cold.seconds / more:.1f}")


def experiments(project: Path, base: float) -> None:
    show("  the rest of `dvc repro`", f"{run(project, 'dvc', 'repro').seconds:.0f} s")
    run(project, "git", "add", "--all")
    run(project, "git", "commit", "--message", "Reproduce")
    one = run(project, "dvc", "exp", "run", "-S", "fusion=hadamard").seconds
    show("  `dvc exp run -S fusion=hadamard`", f"{one:.1f} s = B / {base / one:.1f}")
    every = run(project, "emofuse", "ablate", "fusion").seconds
    show("  `emofuse ablate fusion`, all eight", f"{every:.0f} s = B / {base / every:.1f}")


def scale(work: Path, rows: Rows, arguments: argparse.Namespace) -> None:
    """Every stage at two sizes, then DVC with nothing to do."""
    stages = ["ingest", *(f"prepare {kind}" for kind in ("frames", "waveforms", "transcripts"))]
    stages += [
        *(f"extract {modality}" for modality in ("video", "audio", "text")),
        "unimodal",
        "fusion",
        "mnn",
        "report",
    ]
    project, times = new_project(work / "scale", {"seeds": 1}), []
    for count in (10 * len(rows), arguments.large // 10, arguments.large):  # the first fills the store
        set_params(project, {"data": str(inputs.repeated(rows, work / f"links{count}", count))})
        times.append([run(project, "python", "pipeline", *stage.split()) for stage in stages])
    for stage, small, large in zip(stages, *times[1:], strict=True):
        ratio = (
            f"{large.seconds:.1f} s = {large.seconds / small.seconds:.1f}x a tenth of them, {large.gigabytes:.1f} GB"
        )
        show(f"`{stage}`, {arguments.large} clips", ratio)
    run(project, "dvc", "commit", "--force")
    trivial = work / "trivial"
    run(work, "git", "init", trivial)
    run(trivial, "dvc", "init")
    shutil.copy(project / ".dvc" / "config", trivial / ".dvc" / "config")
    lines = (
        f"  s{n}: {{cmd: echo > {n}, outs: ['{n}'], " + (f"deps: ['{n - 1}']}}" if n else "always_changed: true}")
        for n in range(11)
    )
    (trivial / "dvc.yaml").write_text("\n".join(["stages:", *lines]))
    ours, theirs = (min(run(folder, "dvc", "repro").seconds for _ in range(4)) for folder in (project, trivial))
    show(
        f"idle `dvc repro`, {arguments.large} clips, against trivial stages",
        f"{ours:.2f} s / {theirs:.2f} s = {ours / theirs:.1f}",
    )


def ingest(work: Path, rows: Rows, arguments: argparse.Namespace) -> None:
    corpus, count = work / "many", 140_000
    corpus.mkdir()
    paths = [str(corpus / f"{number}.mp4") for number in range(count)]
    for path in paths:
        Path(path).write_text(path)
    listed = [
        {"video": Path(path).name, "label": f"c{n % 7}", "speaker": f"s{n % 500}", "text": f"text {n}"}
        for n, path in enumerate(paths)
    ]
    times = []
    project = new_project(work / "ingest", {"data": str(corpus)})
    for size in (50, count):
        write_manifest(corpus, listed[:size])
        time.sleep(2.1)  # files that have only just changed are never trusted
        times.append([run(project, "python", "pipeline", "ingest").seconds for _ in range(4)])
    start = time.perf_counter()
    for path in paths:
        os.stat(path)
    stat, start_up, warm = time.perf_counter() - start, min(times[0]), min(times[1])
    show(f"`ingest` of {count} files, the first time", f"{times[1][0]:.1f} s")
    show(
        "  unchanged", f"{warm:.2f} s = start-up {start_up:.2f} s + {(warm - start_up) / stat:.1f} x stat {stat:.2f} s"
    )


def long_media(work: Path, rows: Rows, arguments: argparse.Namespace) -> None:
    """A two-hour video in a corpus, then prediction on a short clip and on a ten-minute recording."""
    import emofuse

    corpus, clips = inputs.distinct(rows, work / "long", len(rows)), [Path(row["video"]) for row in rows]
    round_seconds = inputs.join(clips, corpus / "0.mp4")
    hours = inputs.join(clips * round(7200 / round_seconds), corpus / "0.mp4") / 3600
    project = new_project(work / "predict", {"data": str(corpus)})
    whole = run(project, "dvc", "repro")
    show(
        f"`dvc repro`, a {hours:.1f}-hour video among {len(rows)} clips",
        f"{whole.seconds:.0f} s, {whole.gigabytes:.1f} GB",
    )

    length = inputs.join(clips * round(600 / round_seconds), work / "recording.mp4")
    timeline = run(project, "emofuse", "timeline", work / "recording.mp4")
    show(
        f"`emofuse timeline`, {length / 60:.0f} minutes",
        f"{timeline.seconds:.0f} s = {timeline.seconds / length:.2f} of its length, {timeline.gigabytes:.1f} GB",
    )
    show("`emofuse predict`, one clip, with start-up", f"{run(project, 'emofuse', 'predict', clips[1]).seconds:.1f} s")
    model, times = emofuse.load_model(project / "models"), []
    for number in range(9):
        start = time.perf_counter()
        model.predict(work / "recording.mp4", rows[number]["text"], 20 * number, 20 * number + 5)
        times.append(time.perf_counter() - start)
    show(
        "`model.predict`, 5 s of 720p with its transcript",
        f"{statistics.median(times):.2f} s = {statistics.median(times) / 5:.2f} of its length",
    )


def models(work: Path, rows: Rows, arguments: argparse.Namespace) -> None:
    import models

    models.main(arguments.corpus.resolve())


def main() -> None:
    parts = {part.__name__: part for part in (extraction, models, scale, ingest, long_media)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder in the manifest layout, with video and text")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--clips", nargs="+", type=int, default=[400, 2000])
    parser.add_argument("--baseline-clips", type=int, default=40, help="the baseline's time is scaled up from these")
    parser.add_argument("--large", type=int, default=14_000)
    parser.add_argument("--work", type=Path, help="a folder to work in and keep (default: a temporary one)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        work.mkdir(exist_ok=True)
        rows = inputs.masters(arguments.corpus, work / "masters")
        for name in arguments.only:
            parts[name](work, rows, arguments)


if __name__ == "__main__":
    main()
