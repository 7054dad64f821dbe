"""The `unimodal`, `fusion` and `mnn` stages."""

import shutil

from emofuse.corpus import index
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings import Settings
from emofuse.training.corpus import Corpus
from emofuse.training.design import designs
from emofuse.training.runner import Runner
from emofuse.training.saving import save_model


def run(project: Project, settings: Settings, stage: str) -> None:
    corpus, folder = Corpus(project.features), project.models / stage
    synthetic = index.read(project.index / "corpus.json")["synthetic"]
    names = {design: name for name, design in designs(stage, settings, corpus).items()}
    outcomes = list(Runner(corpus).run(names))
    shutil.rmtree(folder, ignore_errors=True)
    for outcome in outcomes:
        name = names[outcome.design]
        save_model(folder, name, outcome, synthetic)
        outcome.result.write(folder, name)
        say(f"{name}: {len(corpus.folds) * settings.seeds} networks trained on {', '.join(outcome.views)}")
    if stage == "unimodal" and "svm" in settings.baselines:
        from emofuse.training import svm

        svm.run(corpus).write(folder, "svm")
