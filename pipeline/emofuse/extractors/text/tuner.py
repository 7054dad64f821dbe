"""The loop that fine-tunes an encoder's upper layers, under a linear head on the mean of each turn's tokens."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from emofuse.extractors.base import Examples, Parts
from emofuse.extractors.text.dialogue import PASSAGE_TOKENS, Passage, tokenise, visible
from emofuse.extractors.text.encoders import Tokeniser
from emofuse.extractors.text.mixed_precision import MasterWeights
from emofuse.extractors.text.packing import in_groups
from emofuse.extractors.text.passages import Turn
from emofuse.files import replacing
from emofuse.parallel import cores
from emofuse.progress import bar, say
from emofuse.tasks import TASKS
from emofuse.tasks.metrics import METRICS

PASS_TOKENS = {"cpu": 1536, "cuda": 8192}  # in one forward pass; a step's gradient is summed over several
WARM_UP = 0.1  # of all steps
HEAD_RATE = 1e-3
AVERAGE_EVERY = 8  # steps, in the second half of training
CHECKPOINT_SECONDS = 300


class TunedLayers(NamedTuple):
    """`read` gives the last layer's (tokens, width), for one passage after another."""

    modules: nn.Module
    master: MasterWeights
    width: int
    read: Callable[[list[Passage]], torch.Tensor]


class Labelled(NamedTuple):
    """`clips` gives each labelled turn's place in the targets."""

    passage: Passage
    clips: dict[int, int]


class Tuner:
    """Each step has its own seed and the state is saved every five minutes, so a killed run resumes exactly."""

    def __init__(self, parts: Parts, examples: Examples, tokeniser: Tokeniser, layers: TunedLayers) -> None:
        self.parts, self.settings, self.tokeniser, self.layers = parts, examples.tuning, tokeniser, layers
        labels = [label for _, label in examples.train + examples.dev]
        task = TASKS[examples.task].of(labels)
        self.task = task.scaled_to(task.targets(labels)[: len(examples.train)])
        self.targets = torch.from_numpy(self.task.encode(task.targets(labels))).to(parts.runtime.device)
        self.train, self.dev = self._passages(examples.train, 0), self._passages(examples.dev, len(examples.train))
        torch.manual_seed(0)
        self.head = nn.Linear(layers.width, len(task.outputs)).to(parts.runtime.device)
        groups = [{"params": list(layers.master.weights.values())}, {"params": list(self.head.parameters())}]
        self.weights = [weight for group in groups for weight in group["params"]]
        self.means = [torch.zeros_like(weight) for weight in self.weights]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
        self.pass_tokens = PASS_TOKENS[parts.runtime.device]
        self.checkpoint = parts.fitted / ".checkpoint.safetensors"

    def _passages(self, clips: list[tuple[Turn, str]], first: int) -> list[Labelled]:
        passages: list[Labelled] = []
        latest: dict[tuple[str, ...], Labelled] = {}
        for number, (given, _) in enumerate(clips, first):
            turn = visible(given, self.tokeniser, self.settings.context == "past")
            if turn.passage not in latest or turn.position in latest[turn.passage].clips:
                passages.append(Labelled(tokenise(self.tokeniser, turn.passage), {}))
                latest[turn.passage] = passages[-1]
            latest[turn.passage].clips[turn.position] = number
        return passages

    def run(self) -> list[float]:
        """Return the dev scores of each epoch and of the averaged weights, and save the best."""
        threads = torch.get_num_threads()
        torch.set_num_threads(cores())
        try:
            return self._epochs()
        finally:
            torch.set_num_threads(threads)

    def _epochs(self) -> list[float]:
        plan = [(epoch, batch) for epoch in range(self.settings.epochs) for batch in self.batches(epoch)]
        averaged = range(len(plan) - 1, len(plan) // 2 - 1, -AVERAGE_EVERY)[::-1]
        (done, scores), saved = self._resume(), time.monotonic()
        with bar(len(plan) - done, f"{self.parts.spec.name}: tuning", "step") as progress:
            for step in range(done, len(plan)):
                epoch, batch = plan[step]
                self.step(batch, step, len(plan))
                if step in averaged:
                    for mean, weight in zip(self.means, self.weights, strict=True):
                        mean.lerp_(weight.detach(), 1 / (averaged.index(step) + 1))
                progress.update()
                if ends_epoch := (step + 1 == len(plan) or plan[step + 1][0] != epoch):
                    progress.clear()
                    self._keep_if_best(f"epoch {epoch + 1}", scores)
                if step + 1 < len(plan) and (ends_epoch or time.monotonic() - saved > CHECKPOINT_SECONDS):
                    self._save_checkpoint(step + 1, scores)
                    saved = time.monotonic()
        # Stochastic weight averaging (Izmailov et al., 2018), which undoes some of the last epochs' overfitting.
        self._set_weights(self.means)
        self._keep_if_best("averaged weights", scores)
        self.checkpoint.unlink(missing_ok=True)
        return scores

    def _keep_if_best(self, name: str, scores: list[float]) -> None:
        metric = METRICS[self.task.default_metric]
        scores.append(self._dev_score())
        say(f"{self.parts.spec.name}: {name}, dev {metric.title} {scores[-1]:.3f}")
        if scores[-1] == (max(scores) if metric.sign > 0 else min(scores)):
            halved = {name: weight.half() for name, weight in self.layers.master.weights.items()}
            _save(halved, self.parts.fitted / "encoder.safetensors")

    @torch.no_grad()
    def _set_weights(self, values: list[torch.Tensor]) -> None:
        for weight, value in zip(self.weights, values, strict=True):
            weight.copy_(value)
        self.layers.master.update_layers()

    def batches(self, epoch: int) -> list[list[Labelled]]:
        """Shuffled batches of about `tuning.batch` turns. Passages that must be padded go by length."""
        random = np.random.default_rng(epoch)
        keys = random.uniform(0.9, 1.1, len(self.train))
        if not self.tokeniser.pads:
            keys *= [len(each.passage.ids) for each in self.train]
        batches: list[list[Labelled]] = [[]]
        for position in np.argsort(keys):
            if sum(len(each.clips) for each in batches[-1]) >= self.settings.batch:
                batches.append([])
            batches[-1].append(self.train[position])
        return [batches[position] for position in random.permutation(len(batches))]

    def _passes(self, batch: list[Labelled]) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Logits and targets of the labelled turns, in pieces that fit in memory."""
        passages = [each.passage for each in batch]
        for piece in in_groups(passages, self.pass_tokens):
            states = self.layers.read(passages[piece]).float()
            clips = torch.tensor([clip for each in batch[piece] for clip in each.clips.values()], device=states.device)
            owners = [each.clips.get(turn, -1) for each in batch[piece] for turn in each.passage.turns]
            owned = (clips[:, None] == torch.tensor(owners, device=states.device)).float()
            yield self.head(owned / owned.sum(1, keepdim=True).clamp_min(1) @ states), self.targets[clips]

    def step(self, batch: list[Labelled], step: int, steps: int) -> None:
        self.layers.modules.train()
        share = min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps), 1)
        for group, rate in zip(self.optimiser.param_groups, (self.settings.learning_rate, HEAD_RATE), strict=True):
            group["lr"] = rate * share
        while True:
            torch.manual_seed(step)
            self.optimiser.zero_grad()
            try:
                for logits, targets in self._passes(batch):
                    (self.task.torch_loss(logits, targets) / self.settings.batch).backward()
                break
            except torch.OutOfMemoryError:
                if self.pass_tokens <= PASSAGE_TOKENS // 2:
                    raise
                self.pass_tokens //= 2
        nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=True)
        self.optimiser.step()
        self.layers.master.update_layers()

    @torch.no_grad()
    def _dev_score(self) -> float:
        self.layers.modules.eval()
        if not (results := list(self._passes(sorted(self.dev, key=lambda each: -len(each.passage.ids))))):
            return 0.0
        logits, targets = (torch.cat(part).cpu().numpy() for part in zip(*results, strict=True))
        task, predictions = self.task, self.task.decode(self.task.activate(logits))
        rule = task.fit_rule(predictions, known := task.decode(targets), known, task.default_metric)
        return task.score(known, task.decide(predictions, rule))[task.default_metric]

    def _save_checkpoint(self, done: int, scores: list[float]) -> None:
        state = {"done": torch.tensor(done), "scores": torch.tensor(scores, dtype=torch.float64)}
        for number, weight in enumerate(self.weights):
            values = {"weight": weight, "mean": self.means[number], **self.optimiser.state[weight]}
            state |= {f"{number}.{name}": value for name, value in values.items()}
        _save(state, self.checkpoint)

    def _resume(self) -> tuple[int, list[float]]:
        try:
            state = load_file(self.checkpoint)
        except OSError, SafetensorError:
            return 0, []
        self._set_weights([state[f"{number}.weight"] for number in range(len(self.weights))])
        for number, weight in enumerate(self.weights):
            self.means[number].copy_(state[f"{number}.mean"])
            moments = (name for name in ("step", "exp_avg", "exp_avg_sq") if f"{number}.{name}" in state)
            self.optimiser.state[weight] = {
                name: state[f"{number}.{name}"].to(weight.device, copy=True) for name in moments
            }
        say(f"{self.parts.spec.name}: resuming after step {int(state['done'])}")
        return int(state["done"]), state["scores"].tolist()


def _save(tensors: dict[str, torch.Tensor], path: Path) -> None:
    with replacing(path) as aside:
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, aside)
