"""The tables of docs/fusion.md: every mechanism on four corpora, and fusion where only the text is informative."""

import argparse
import contextlib
import io
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from common import ENVIRONMENT, new_project, read_csv, run, show, write_manifest
from emofuse.experiments import ablation
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings
from emofuse.tabular import as_markdown, percent

ACTION_UNITS = {"aus": {"modality": "video", "file": "action_units.csv"}}
BOTH_FACE_FILES = ACTION_UNITS | {"expressions": {"modality": "video", "file": "expressions.csv"}}
# Each corpus's params, and the metric that its published scores use.
CORPORA = {
    "ravdess_av": ({"extractors": BOTH_FACE_FILES, "video": list(BOTH_FACE_FILES)}, "accuracy"),
    "mismatch": ({"extractors": ACTION_UNITS, "video": list(ACTION_UNITS)}, "accuracy"),
    "javanese": ({}, "weighted_f1"),
    "composite": ({}, "weighted_f1"),
}
ZEROS = """from emofuse.models.fusion import Fusion


class Zeros(Fusion):
    def forward(self, sequences):
        return 0 * sequences[0].mean()
"""
SPEAKERS, FEWEST_CLIPS, MOST_CLIPS = 16, 9, 57


def mechanisms(data: Path, work: Path, name: str) -> dict[str, str]:
    """A column of the table: each mechanism's `network` score, then its `fusion` score."""
    params, metric = CORPORA[name]
    project = new_project(work / name, params | {"data": str(data / name), "metric": metric})
    (project / "pipeline" / "emofuse" / "models" / "fusions" / "zeros.py").write_text(ZEROS)
    rows = []
    for what, table in (("fusion", "fusion"), ("attention=none", "attention")):
        print(run(project, "emofuse", "ablate", what, "--force").output.partition("\n\n")[2].partition("To run")[0])
        rows += read_csv(project / "ablations" / f"{table}.csv")
    cells = {
        row[
            "setting"
        ]: f"{percent(float(row[metric]))}{'*' * (float(row['p'] or 1) < 0.05)}, {percent(float(row['fusion']))}"
        for row in rows
        if row["setting"] != "as in params.yaml"
    }
    return cells | {
        "late": percent(float(rows[0]["late"])),
        "chosen in each fold": percent(float(rows[0]["best_chosen_in_folds"])),
    }


def misleading_corpus(data: Path, folder: Path, random: np.random.Generator) -> None:
    """MOSI's reviewers and their words, each with the unrelated voice and face of one RAVDESS actor."""
    texts, takes = defaultdict(list), defaultdict(list)
    for row in read_csv(data / "mosi" / "manifest.csv"):
        texts[row["speaker"]] += [row] if float(row["label"]) else []
    for row in read_csv(data / "ravdess_av" / "manifest.csv"):
        takes[row["speaker"]].append(row)
    reviewers = random.choice([name for name, own in texts.items() if len(own) >= FEWEST_CLIPS], SPEAKERS, False)
    rows = [
        {
            "id": take["id"],
            "audio": str((data / "ravdess_av" / take["audio"]).resolve()),
            "text": said["text"],
            "label": "positive" if float(said["label"]) > 0 else "negative",
            "speaker": reviewer,
        }
        for reviewer, actor in zip(reviewers, random.permutation(list(takes)), strict=False)
        for said, take in zip(texts[reviewer][:MOST_CLIPS], random.permutation(takes[actor]), strict=False)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    write_manifest(folder, rows)


def misleading(data: Path, work: Path, draws: int) -> None:
    files = {name: own | {"file": str(data / "ravdess_av" / own["file"])} for name, own in BOTH_FACE_FILES.items()}
    gaps = []
    for draw in range(draws):
        misleading_corpus(data, work / f"draw{draw}", np.random.default_rng(draw))
        whole = Settings().changed({"data": str(work / f"draw{draw}"), "extractors": files, "video": list(files)})
        alone = [whole.changed({other: [] for other in MODALITIES if other != modality}) for modality in MODALITIES]
        with contextlib.redirect_stdout(io.StringIO()):
            rows, _ = ablation.run(Project(work, work), [whole, *alone], mnn=False)
        fused, *single = (own["fusion"].score for own in rows)
        gaps.append(fused - max(single))
        show(f"draw {draw}: fusion; video, audio, text", f"{percent(fused)}; {', '.join(map(percent, single))}")
    show("fusion less the best modality: mean, least", f"{percent(np.mean(gaps), True)}, {percent(min(gaps), True)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the corpora, and ravdess and mosi")
    parser.add_argument("--only", nargs="*", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--draws", type=int, default=20, help="of the corpus in which only the text is informative")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work, data = Path(temporary), arguments.data.resolve()
        ENVIRONMENT["EMOFUSE_STORE"] = os.environ.setdefault("EMOFUSE_STORE", str(work / "store"))
        if columns := {name: mechanisms(data, work, name) for name in arguments.only}:
            settings = sorted(next(iter(columns.values())))
            print(as_markdown(["", *columns], [[s, *(cells[s] for cells in columns.values())] for s in settings]))
        if arguments.draws:
            misleading(data, work, arguments.draws)


if __name__ == "__main__":
    main()
