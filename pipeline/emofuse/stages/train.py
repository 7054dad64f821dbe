"""The `unimodal`, `fusion` and `mnn` stages."""

import shutil

from emofuse.cache.store import Store
from emofuse.corpus import index
from emofuse.files import write_json
from emofuse.progress import say
from emofuse.project import Project
from emofuse.settings import Settings
from emofuse.training.configs import stage_configs
from emofuse.training.corpus import Corpus
from emofuse.training.cross_validation import CrossValidation
from emofuse.training.fold import Destination


def run(project: Project, settings: Settings, stage: str) -> None:
    corpus, folder = Corpus(project.features, settings.task), project.models / stage
    synthetic = index.read(project.index / "corpus.json")["synthetic"]
    names = {config: name for name, config in stage_configs(stage, settings, corpus).items()}
    shutil.rmtree(folder, ignore_errors=True)
    write_json(folder / "results" / "models.json", list(names.values()))  # DVC needs the folder even if there are none
    validation = CrossValidation(corpus, Store(project.store))
    for config, rows in validation.run(
        {config: Destination(folder / f"{n}.json", synthetic) for config, n in names.items()}
    ):
        own = {row + names[config].removeprefix(stage): rows[row] for row in rows}
        for name, predictions in own.items() if stage == "fusion" else [(names[config], rows["fusion"])]:
            predictions.write(folder, name)
        trained = len(corpus.folds) * settings.seeds
        say(f"{names[config]}: {trained} networks trained on {', '.join(rows['fusion'].notes['weights'][-1])}")
    if stage == "unimodal" and "svm" in settings.baselines:
        from emofuse.training import svm

        svm.run(validation, settings.adapt == "corpus").write(folder, "svm")
