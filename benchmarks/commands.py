"""The commands besides extraction, each on a small and a large input."""

import random
from pathlib import Path

import inputs
from common import Timed, commit, new_project, run

LINKED = 40  # the clips that both corpora are links to, so that the models' own work is left out
MINUTES = (1, 10)  # of the recordings for `timeline`


def measure(masters: inputs.Rows, folder: Path, small: int, large: int) -> dict[str, str]:
    few, many = (
        timings(masters, folder / str(minutes), count, minutes)
        for count, minutes in zip((small, large), MINUTES, strict=True)
    )
    title = {f"{small} and {large} clips; `timeline` on {MINUTES[0]} and {MINUTES[1]} minutes": ""}
    return title | {
        f"  `{name}`": f"{few[name].seconds:.1f} s and {timed.seconds:.1f} s, {timed.gigabytes:.1f} GB"
        for name, timed in many.items()
    }


def timings(masters: inputs.Rows, folder: Path, count: int, minutes: int) -> dict[str, Timed]:
    folder.mkdir()
    rows = random.Random(0).sample(masters, LINKED)
    corpus, project = inputs.repeated(rows, folder / "corpus", count), folder / "project"
    new_project(project, {"data": str(corpus), "seeds": 1})
    halves = [inputs.repeated(rows[first::2], folder / f"half{first}", count // 2) for first in (0, 1)]
    one_speaker = [row for row in masters if row["speaker"] == masters[0]["speaker"]]
    inputs.join(inputs.enough(one_speaker, 60 * minutes), folder / "recording.mp4", 60 * minutes)

    run(project, "dvc", "repro", "extract")
    found = {"dvc repro (training and report)": run(project, "dvc", "repro")}
    commit(project)
    found["dvc repro (nothing changed)"] = run(project, "dvc", "repro")
    found["dvc exp run -S fusion=hadamard"] = run(project, "dvc", "exp", "run", "-S", "fusion=hadamard")
    arguments = {
        "check": [],
        "table": [],
        "compare": ["HEAD"],
        "diff": ["HEAD", "--margin", 1],
        "evaluate": ["-S", f"data={halves[0]}"],
        "matrix": ["-S", f"corpora={{a: {{data: {halves[0]}}}, b: {{data: {halves[1]}}}}}"],
        "timeline": [folder / "recording.mp4"],
    }
    return found | {f"emofuse {verb}": run(project, "emofuse", verb, *words) for verb, words in arguments.items()}
