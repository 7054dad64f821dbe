"""Projects for the tests: run in this process, or as a user would, through DVC."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from emofuse import cli
from emofuse.cache import hdf5
from emofuse.cache.store import Store
from emofuse.corpus import splits
from emofuse.corpus.clips import Clip
from emofuse.evaluation.scores import Evaluation, Labels
from emofuse.experiments.ablation import make_features
from emofuse.files import read_json, write_json, write_rows
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings
from emofuse.settings.corpus import SplitSettings
from emofuse.stages import report, train
from emofuse.training.configs import stage_configs
from emofuse.training.corpus import Corpus
from emofuse.training.cross_validation import CrossValidation
from emofuse.training.fold import Destination
from media import read_csv

ROOT = Path(__file__).parents[1]
IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "test"), ("EMAIL", "test@localhost"))
}


class Workshop:
    def __init__(self, folder, params):
        folder.mkdir(exist_ok=True)
        self.folder, self.project, self.settings = folder, Project(folder, folder), Settings()
        self.set(params)

    def set(self, params):
        self.settings = self.settings.changed(params)
        YAML().dump(self.settings.model_dump(mode="json"), self.project.params)
        return self

    def extract(self):
        make_features(self.project, self.settings)

    def everything(self):
        self.extract()
        for stage in ("unimodal", "fusion", "mnn"):
            train.run(self.project, self.settings, stage)
        report.run(self.project, self.settings)
        return self.metrics()

    def metrics(self):
        return read_json(self.project.reports / "metrics.json")

    def table(self, name):
        return read_csv(self.project.reports / f"{name}.csv")

    def features(self, name):
        return hdf5.Features(next(self.project.features.glob(f"*/{name}.h5")))

    def feature_bytes(self):
        return {path.name: path.read_bytes() for path in self.project.features.glob("*/*.h5")}


def command(monkeypatch, folder, *words):
    """Run `emofuse` in this process. Returns its error message, if it has one."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", ["emofuse", *map(str, words)])
    try:
        cli.main()
    except SystemExit as stop:
        return stop.code
    return None


def environment(**more):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    inherited = {name: value for name, value in os.environ.items() if name != "LOKY_MAX_CPU_COUNT"}
    return inherited | IDENTITY | {"PATH": path} | more


def shell(folder, *words, check=True, **more):
    result = subprocess.run(list(map(str, words)), cwd=folder, env=environment(**more), capture_output=True, text=True)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr if check else result


def new_project(folder, params):
    shell(folder.parent, "python", ROOT / "pipeline", "init", folder)
    shop = Workshop(folder, params)
    shell(folder, "git", "commit", "--quiet", "--all", "--message", "Set params")
    return shop


def feature_corpus(folder, clips, features, task="classification"):
    """Cached features made from arrays: `features` maps (modality, name) to each clip's rows."""
    write_rows(folder / "folds" / "labels.json", splits.assign(clips, {}, SplitSettings(folds=3)))
    for modality in MODALITIES:
        own = {name: arrays for (kind, name), arrays in features.items() if kind == modality}
        for name, arrays in own.items():
            made_by = {"spec": {"modality": modality, "encoder": "linear", "fitted": "no"}}
            rows = [array.astype(np.float16) for array in arrays if len(array)]
            hdf5.write(folder / modality / f"{name}.h5", [c.id for c in clips], list(map(len, arrays)), rows, made_by)
        write_json(folder / modality / "extractors.json", {"files": {name: [f"{name}.h5"] for name in own}})
    return Corpus(folder, task)


def cross_validate(corpus, stage="fusion", **params):
    """The rows of each model of a stage. The models are saved beside the features."""
    configs = stage_configs(stage, Settings().changed({"seeds": 1, "training.epochs": 3} | params), corpus)
    wanted = {config: Destination(corpus.folder / f"{name}.json", False) for name, config in configs.items()}
    return [rows for _, rows in CrossValidation(corpus, Store(corpus.folder / "store")).run(wanted)]


def evaluation(corpus, predictions, metric="auto"):
    return Evaluation(Labels(corpus.rows, corpus.task, metric), predictions)


def score(corpus, predictions, metric="auto"):
    return evaluation(corpus, predictions, metric).score


def labelled_clips(count, classes=3, speakers=9, **fields):
    return [Clip(f"{n:04}", f"c{n % classes}", speaker=f"s{n // classes % speakers}", **fields) for n in range(count)]


def given_split(count=90):
    return [replace(c, split="test" if n >= count * 2 // 3 else "train") for n, c in enumerate(labelled_clips(count))]


def signal(clips, strength, seed, width=24):
    """Sequences of random length whose mean leans towards the clip's class."""
    random = np.random.default_rng(seed)
    return [
        random.normal(size=(random.integers(1, 5), width)) + strength * np.eye(width)[int(c.label[1:])] for c in clips
    ]
