"""How models that were trained on clean clips score on degraded copies of other speakers' clips.

    python benchmarks/robustness.py JAVANESE FOLDER

FOLDER keeps the degraded clips and the store, so a second run only trains. Needs ffmpeg.
"""

import argparse
import contextlib
import io
import subprocess
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from ruamel.yaml import YAML
from sklearn.metrics import f1_score

from common import read_csv, write_manifest
from emofuse.corpus import index
from emofuse.experiments.ablation import make_features
from emofuse.prepare.frames import resize
from emofuse.project import Project
from emofuse.settings import Settings
from emofuse.stages import prepare, report, train

FOLDS = 5
MODELS = ("fusion", "video", "audio")
SAME_FACE = 0.8  # the correlation with the clean clip's crops from which a crop shows the same face
# ffmpeg's filters. The clips are 360x270, with faces about 144 pixels wide. The second input is another speaker's clip.
PICTURES = {
    "dim": "lutyuv=y=(val-16)/5+16:u=(val-128)/5+128:v=(val-128)/5+128",
    "tilted": "rotate={sign}*30*PI/180",
    "small": "scale=150:112,pad=1280:720:560+{sign}*300:300",
    "listener": (
        "[1:v]trim=start_frame=30:end_frame=31,scale=480:360,loop=-1:1,setpts=N/30/TB,"
        "crop=440:360:20+8*sin(2*t):0[listener];"
        "[0:v]pad=800:360:220-{sign}*220:44[speaker];[speaker][listener]overlay=180+{sign}*180:0:shortest=1"
    ),
}
TITLES = {
    "clean": "Clean",
    "dim": "A fifth of the brightness",
    "tilted": "Tilted by 30°",
    "small": "Faces of 60 pixels in 720p",
    "listener": "Beside a larger, still listener",
    "late": "6 s of quiet before the sound",
}
Row = dict[str, str]


def degrade(clip: Path, other: Path, kind: str, sign: int, target: Path) -> None:
    if kind == "late":
        options = ["-af", "adelay=6000:all=1", "-c:v", "copy", "-c:a", "flac"]
    else:
        inputs = ["-i", other] if kind == "listener" else []
        filters = ["-filter_complex", PICTURES[kind].format(sign=sign)]
        options = [*inputs, *filters, "-map", "0:a", "-c:a", "copy", "-preset", "ultrafast", "-crf", "18"]
    unfinished = target.with_name(f"unfinished{target.suffix}")
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", clip, *options, "-threads", "1", unfinished], check=True)
    unfinished.rename(target)


def versions(corpus: Path, rows: list[Row], folder: Path) -> list[Row]:
    """Each clip, clean and degraded. An unchanged track is read from the clean file, whose features are stored."""
    made = []
    for number, row in enumerate(rows):
        clip = corpus / row["video"]
        other = next(other for other in rows[number:] + rows if other["speaker"] != row["speaker"])
        for kind in TITLES:
            files = {"video": clip, "audio": clip}
            if kind != "clean":
                target = folder / "clips" / kind / f"{row['id']}.mkv"
                if not target.exists():
                    degrade(clip, corpus / other["video"], kind, (-1) ** number, target)
                files["audio" if kind == "late" else "video"] = target
            made.append(row | {"id": f"{kind}/{row['id']}"} | {name: str(path) for name, path in files.items()})
    return made


def run_stages(project: Project, settings: Settings) -> None:
    YAML().dump(settings.model_dump(mode="json"), project.params)
    make_features(project, settings)
    for stage in ("unimodal", "fusion"):
        train.run(project, settings, stage)
    report.run(project, settings)


def faces_found(project: Project, settings: Settings, ids: list[str]) -> dict[str, bool]:
    """Whether a face was found in each clip, and its crops look like those of the clean clip."""
    inputs = prepare.inputs_of(project, settings, "video")
    sources = {source.id: source for source in index.read_sources(project.index, "video")}

    def crops(id: str) -> list[np.ndarray]:
        return [resize(frame, 40) for frame in inputs.load(sources[id])]

    def found(id: str) -> bool:
        pairs = zip(crops(id), crops(f"clean/{id.partition('/')[2]}"), strict=True)
        likeness = [cv2.matchTemplate(a, b[4:-4, 4:-4], cv2.TM_CCOEFF_NORMED).max() for a, b in pairs]
        return bool(inputs.fetch(sources[id], notes_only=True)[0].notes["faces"] and np.median(likeness) >= SAME_FACE)

    return {id: found(id) for id in ids}


def main(corpus: Path, folder: Path, every: int, folds: int) -> None:
    clips = versions(corpus, read_csv(corpus / "manifest.csv")[::every], folder)
    speakers = sorted({clip["speaker"] for clip in clips})
    project, settings = (
        Project(folder, folder),
        Settings().changed({"data": "clips", "text": [], "report.media": False}),
    )
    answers: dict[str, list[Row]] = defaultdict(list)
    found = {}
    for fold in range(folds):
        held_out = speakers[fold::FOLDS]
        tests = [clip | {"split": "test"} for clip in clips if clip["speaker"] in held_out]
        clean = [clip for clip in clips if clip["speaker"] not in held_out and clip["id"].startswith("clean/")]
        write_manifest(folder / "clips", [clip | {"split": "train"} for clip in clean] + tests)
        with contextlib.redirect_stdout(io.StringIO()):
            run_stages(project, settings)
        for row in read_csv(project.reports / "predictions.csv"):
            answers[row["id"].partition("/")[0]].append(row)
        found |= faces_found(project, settings, [clip["id"] for clip in tests])

    print(f"| Test clips ({len(answers['clean'])} each) | Speaker's face found | {' | '.join(MODELS)} |")
    print("|---" * (2 + len(MODELS)) + "|")
    for kind, title in TITLES.items():
        rows = answers[kind]
        scores = (f1_score([r["label"] for r in rows], [r[name] for r in rows], average="weighted") for name in MODELS)
        rate = np.mean([found[row["id"]] for row in rows])
        print(f"| {title} | {rate:.1%} | {' | '.join(f'{100 * score:.1f}' for score in scores)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use every so-manyth clip, for a quick look")
    parser.add_argument("--folds", type=int, default=FOLDS, help="run only the first so many folds")
    arguments = parser.parse_args()
    main(arguments.corpus.resolve(), arguments.folder.resolve(), arguments.every, arguments.folds)
