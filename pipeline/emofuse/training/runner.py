"""Training several designs over all folds and seeds, on all cores.

Every task runs on one thread with a seed of its own, so the numbers depend neither on the
number of cores nor on what else is trained alongside.
"""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import psutil
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from emofuse.hardware import one_thread
from emofuse.parallel import cores
from emofuse.progress import bar
from emofuse.training import fronts, scores
from emofuse.training.conversations import Conversations
from emofuse.training.corpus import Corpus, Fold
from emofuse.training.design import Design
from emofuse.training.results import Result, Trained

WORKER_BYTES = 1 << 29  # torch and its friends
LOOP = "emofuse.training.loop"  # imported first, or loky takes torch for a leak and restarts the worker
GPU_WORKERS = 4  # each holds a CUDA context of its own


@dataclass
class Outcome:
    """A design's answers, with the last fold's fronts and networks, which are the model that is saved."""

    design: Design
    result: Result
    views: dict[str, fronts.View]
    members: list[Trained]


def _train(
    design: Design, views: dict[str, fronts.View], fold: Fold, talk: Conversations, seed: int, keep: bool
) -> Trained:
    from emofuse.training.loop import Trainer

    with one_thread():
        trained = Trainer(design, views, fold, talk, seed).run()
    if not keep:
        trained.state.clear()
    return trained


class Runner:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.views: dict[tuple[str, int, bool], fronts.View] = {}
        widest = max(extracted.features().width for extracted in corpus.extracted.values())
        needed = WORKER_BYTES + 2 * len(corpus.rows) * widest + 24 * min(len(corpus.rows), widest) * widest
        most = min(cores(), GPU_WORKERS) if shutil.which("nvidia-smi") else cores()  # found without importing torch
        self.workers = max(min(most, psutil.virtual_memory().available // needed), 1)

    def _map(self, work: Callable[..., Any], tasks: list[tuple[Any, ...]], name: str) -> Iterator[Any]:
        if not tasks:
            return
        with (
            parallel_config("loky", inner_max_num_threads=1, initializer=import_module, initargs=(LOOP,)),
            threadpool_limits(1),
            bar(len(tasks), name, "fit") as progress,
        ):
            for result in Parallel(self.workers, return_as="generator")(delayed(work)(*task) for task in tasks):
                progress.update()
                yield result

    def run(self, designs: Iterable[Design]) -> Iterator[Outcome]:
        """Yield each distinct design's outcome as soon as it is whole."""
        designs, folds = list(dict.fromkeys(designs)), self.corpus.folds
        keys = [(name, fold.number, d.network.probes) for d in designs for name in d.extractors for fold in folds]
        new = [key for key in dict.fromkeys(keys) if key not in self.views]
        tasks: list[tuple[Any, ...]] = [
            (self.corpus.extracted[name], folds[number], probes) for name, number, probes in new
        ]
        self.views |= dict(zip(new, self._map(fronts.fit, tasks, "probes"), strict=True))

        views = {design: self._choose(design) for design in designs}
        talks = {
            context: Conversations(self.corpus.rows, context) for context in {design.context for design in designs}
        }
        tasks = [
            (design, views[design][fold.number], fold, talks[design.context], seed, fold is folds[-1])
            for design in designs
            for fold in folds
            for seed in range(design.seeds)
        ]
        finished = defaultdict(list)
        for (design, *_), trained in zip(tasks, self._map(_train, tasks, "training"), strict=True):
            finished[design].append(trained)
            if len(finished[design]) == len(folds) * design.seeds:
                yield self._collect(design, views[design], finished.pop(design))

    def _choose(self, design: Design) -> list[dict[str, fronts.View]]:
        """Each fold's extractors: all of them, or each modality's best on that fold's dev rows, as AVaTER chooses."""
        folds, rivals = self.corpus.folds, defaultdict(list)
        for name in design.extractors:
            rivals[self.corpus.extracted[name].modality if design.network.extractors == "best" else name].append(name)
        contested = [design.alone(name) for names in rivals.values() if len(names) > 1 for name in names]
        merit = {o.design.extractors[0]: o.result.notes["dev_f1"] for o in self.run(contested)} if contested else {}
        best = [
            [max(names, key=lambda n: merit[n][f.number] if n in merit else 0) for names in rivals.values()]
            for f in folds
        ]
        return [
            {name: self.views[name, number, design.network.probes] for name in names}
            for number, names in enumerate(best)
        ]

    def _collect(self, design: Design, views: list[dict[str, fronts.View]], trained: list[Trained]) -> Outcome:
        corpus = self.corpus
        by_fold = [trained[first : first + design.seeds] for first in range(0, len(trained), design.seeds)]
        probabilities = np.full((design.seeds, len(corpus.rows), len(corpus.classes)), np.nan, np.float32)
        attention = {
            pair: np.zeros((len(corpus.rows), weights.shape[1]), np.float16)
            for pair, weights in trained[0].attention.items()
        }
        for fold, members in zip(corpus.folds, by_fold, strict=True):
            probabilities[:, fold.predict] = [member.predicted for member in members]
            for pair, weights in members[0].attention.items():
                attention[pair][fold.predict] = weights
        devs = [np.stack([member.dev for member in members]) for members in by_fold]
        notes = {
            "classes": corpus.classes,
            "extractors": [list(chosen) for chosen in views],
            "curves": [member.curve for member in trained],
            "dev_f1": [
                scores.weighted_f1(corpus.labels[f.dev], dev.mean(0)) for f, dev in zip(corpus.folds, devs, strict=True)
            ],
        }
        result = Result(
            probabilities, np.concatenate(devs, 1), np.concatenate([f.dev for f in corpus.folds]), notes, attention
        )
        return Outcome(design, result, views[-1], by_fold[-1])
