"""Training several models over all folds, on all cores."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from operator import methodcaller
from typing import Any

import numpy as np
import psutil

from emofuse.cache.store import Store
from emofuse.models import ridge
from emofuse.models.config import TrainingConfig
from emofuse.models.data import Dialogues
from emofuse.models.probes import FoldFeatures
from emofuse.parallel import cores, in_processes
from emofuse.progress import bar
from emofuse.tasks.metrics import METRICS
from emofuse.training.corpus import Corpus
from emofuse.training.fold import Destination, FitJob, FoldFit, ProbeJob, Reading
from emofuse.training.predictions import Predictions

WORKER_BYTES = 1 << 29  # torch and its friends
GPU_WORKERS = 4  # each holds a CUDA context of its own
Rows = dict[str, Predictions]  # `fusion`, `network` and `late`


class CrossValidation:
    """A given split is its one fold. The last of several only makes the model to keep, and `scores_only` skips it."""

    def __init__(self, corpus: Corpus, store: Store, scores_only: bool = False) -> None:
        self.folds = corpus.tested_folds if scores_only else corpus.folds
        self.corpus, self.store, self.digest = corpus, store, cache(store.digest)
        self.features: dict[tuple[str, int, Reading], FoldFeatures] = {}
        widest = max(extracted.features().width for extracted in corpus.extracted.values())
        part = min(widest, ridge.WIDEST)
        needed = WORKER_BYTES + 2 * len(corpus.rows) * widest + 24 * min(len(corpus.rows), part) * part
        most = min(cores(), GPU_WORKERS) if shutil.which("nvidia-smi") else cores()  # found without importing torch
        self.workers = max(min(most, psutil.virtual_memory().available // needed), 1)

    def _map(self, jobs: list[ProbeJob] | list[FitJob], name: str) -> Iterator[Any]:
        run = methodcaller("run")
        parallel = jobs and self.workers > 1
        with bar(len(jobs), name, "fold") as progress:
            for result in in_processes(run, jobs, self.workers) if parallel else map(run, jobs):
                progress.update()
                yield result

    def fit_probes(self, wanted: Iterable[tuple[str, Reading]]) -> None:
        corpus, jobs = self.corpus, []
        keys = [(name, fold.number, reading) for name, reading in dict.fromkeys(wanted) for fold in self.folds]
        new = [key for key in keys if key not in self.features]
        for name, fold, (max_steps, centred) in new:
            path, corpora = corpus.extracted[name].path(fold), corpus.corpora if centred else None
            jobs.append(ProbeJob(path, self.digest(path), corpus.folds[fold], max_steps, corpora, self.store))
        self.features |= dict(zip(new, self._map(jobs, "probes"), strict=True))

    def run(self, configs: dict[TrainingConfig, Destination | None]) -> Iterator[tuple[TrainingConfig, Rows]]:
        """Yield each config's predictions as soon as they are whole. The last fold's model goes to its destination."""
        corpus, folds = self.corpus, self.folds
        self.fit_probes((name, Reading.of(config)) for config in configs for name in config.extractors)
        jobs = [
            FitJob(
                config,
                {name: self.features[name, fold.number, Reading.of(config)] for name in names},
                {name: corpus.extracted[name].path(fold.number) for name in names},
                Dialogues([], []) if config.context == "none" else corpus.dialogues,
                fold,
                destination if fold is folds[-1] else None,
            )
            for config, destination in configs.items()
            for fold, names in zip(folds, self._choose(config), strict=True)
        ]
        fits = self._map(jobs, "training")
        for config in configs:
            yield config, self._collect(config, list(islice(fits, len(folds))))

    def _choose(self, config: TrainingConfig) -> list[list[str]]:
        """Each fold's extractors: all of them, or each modality's best on that fold's dev clips, as AVaTER chooses."""
        corpus, rivals = self.corpus, defaultdict(list)
        for name in config.extractors:
            rivals[corpus.extracted[name].modality if config.network.extractors == "best" else name].append(name)
        network = config.network.model_copy(update={"extractors": "all"})
        alone = replace(
            config,
            body="fusion",
            network=network,
            seeds=1,
            fusion="concat",
            attention="none",
            table1=network.sizes == "table1",
        )
        contested = [
            replace(alone, extractors=(name,)) for names in rivals.values() if len(names) > 1 for name in names
        ]
        dev = {p.extractors[0]: rows["fusion"] for p, rows in self.run(dict.fromkeys(contested))} if contested else {}

        def merit(name: str, fold: int) -> float:
            if name not in dev:
                return 0
            own = dev[name].dev_folds == fold
            targets = corpus.targets[dev[name].dev_clips[own]]
            return METRICS[config.metric].sign * corpus.task.score(targets, dev[name].dev[own])[config.metric]

        return [[max(names, key=lambda n: merit(n, f.number)) for names in rivals.values()] for f in self.folds]

    def _collect(self, config: TrainingConfig, fits: list[FoldFit]) -> Rows:
        corpus, count = self.corpus, len(self.corpus.rows)
        order = np.concatenate([fold.predict for fold in self.folds])

        def placed(parts: list[np.ndarray]) -> np.ndarray:
            """Each fold's (..., clips, width) at its clips' places."""
            whole = np.full((*parts[0].shape[:-2], count, parts[0].shape[-1]), np.nan, parts[0].dtype)
            whole[..., order, :] = np.concatenate(parts, -2)
            return whole

        attention = {pair: placed([fit.attention[pair] for fit in fits if fit.attention]) for pair in fits[0].attention}
        dev_clips = np.concatenate([fit.dev_clips for fit in fits])
        dev_folds = np.repeat(np.arange(len(fits)), [len(fit.dev_clips) for fit in fits])
        shared: dict[str, Any] = {"task": corpus.task.record(), "weights": [fit.weights for fit in fits]}
        if config.adapt != "none":
            shared |= {"adapt": config.adapt, "adapts": [fit.adapts for fit in fits]}
        trained = {"curves": [fit.curve for fit in fits]}
        notes: dict[str, dict[str, Any]] = {
            "late": {},
            "network": trained,
            "fusion": trained | {"network_shares": [f.network_share for f in fits]},
        }
        return {
            row: Predictions(
                placed([fit.test[row] for fit in fits]),
                placed([np.tile(fit.rules[row], (fit.test[row].shape[1], 1)) for fit in fits]),
                np.concatenate([fit.dev[row] for fit in fits]),
                dev_clips,
                dev_folds,
                shared | notes[row],
                attention if row == "network" else {},
            )
            for row in fits[0].test
        }
