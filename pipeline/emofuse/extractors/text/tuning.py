"""Fine-tuning a text encoder on a fold's training clips, and reading features from the result.

With `tuning.context`, a dialogue is one sequence and each turn is labelled from its own tokens.
The embeddings and the lowest `frozen_layers` stay as they are, and only what changed is saved.
"""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from emofuse.errors import UserError
from emofuse.extractors.base import Examples, Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, dtype, load
from emofuse.extractors.text.dialogue import IGNORED, PASSAGE_TOKENS, Passage, read, tokenise, visible
from emofuse.extractors.text.encoders import Tokeniser, encode_texts, padded, texts_a_batch
from emofuse.extractors.text.passages import Turn
from emofuse.files import read_json, replacing, write_json
from emofuse.parallel import cores
from emofuse.progress import bar, say
from emofuse.tasks import TASKS
from emofuse.tasks.metrics import METRICS

PASS_TOKENS = {"cpu": 1536, "cuda": 8192}  # in one forward pass; a step's gradient is summed over several
WARM_UP = 0.1  # of all steps
HEAD_RATE = 1e-3
CHECKPOINT_SECONDS = 120


class Tuned(TorchExtractor):
    def __init__(self, parts: Parts) -> None:
        model = load(parts)
        model.load_state_dict(load_file(parts.fitted / "encoder.safetensors"), strict=False)
        super().__init__(parts, model)
        self.tokeniser = Tokeniser(parts, model)
        self.past_only = read_json(parts.fitted / "tuning.json")["context"] == "past"

    @classmethod
    def fit(cls, parts: Parts, examples: Examples) -> None:
        threads = torch.get_num_threads()
        torch.set_num_threads(cores())
        try:
            Tuner(parts, examples).run()
        finally:
            torch.set_num_threads(threads)

    def windows(self, clip: Turn) -> list[Turn]:
        return [visible(clip, self.tokeniser, self.past_only)]

    def shape(self, clip: Turn) -> tuple[str, ...] | int:
        """A passage's turns come from one pass. Lone texts are batched by length, as for a frozen encoder."""
        return clip.passage if len(clip.passage) > 1 else self.tokeniser.length(clip.passage[0])

    def batch_size(self, shape: tuple[str, ...] | int) -> int:
        return texts_a_batch(self.runtime, shape) if isinstance(shape, int) else PASSAGE_TOKENS

    def problem(self, clip: Turn) -> str | None:
        return self.tokeniser.problem(clip.passage[clip.position])

    @torch.inference_mode()
    def encode(self, batch: list[Turn]) -> list[np.ndarray]:
        if isinstance(length := self.shape(batch[0]), int):
            return encode_texts(self, self.tokeniser, [turn.passage[0] for turn in batch], length)
        states, owners = read(self.model, [tokenise(self.tokeniser, batch[0].passage)], self.tokeniser, self.past_only)
        return [compact(states[owners == turn.position]) for turn in batch]


class Tuner:
    """Each step has its own seed and the state is saved every two minutes, so a killed run resumes exactly."""

    def __init__(self, parts: Parts, examples: Examples) -> None:
        self.parts, self.settings = parts, examples.tuning
        torch.manual_seed(0)
        encoder = load(parts, attention_probs_dropout_prob=0.0).requires_grad_(False)
        self.tokeniser, self.past_only = Tokeniser(parts, encoder), self.settings.context == "past"
        labels = [label for _, label in examples.train + examples.dev]
        task = TASKS[examples.task].of(labels)
        self.task = task.scaled_to(task.targets(labels)[: len(examples.train)])
        self.targets = torch.from_numpy(self.task.encode(task.targets(labels))).to(parts.runtime.device)
        self.train, self.dev = self._passages(examples.train, 0), self._passages(examples.dev, len(examples.train))
        layers = next(module for module in encoder.modules() if isinstance(module, nn.ModuleList))
        if self.settings.frozen_layers >= len(layers):
            raise UserError(f"{parts.spec.model} has {len(layers)} layers: lower tuning.frozen_layers.")
        self.tuned = layers[self.settings.frozen_layers :].requires_grad_(True)
        self.half = dtype(parts.runtime) == torch.bfloat16
        for module in layers[: self.settings.frozen_layers].modules():
            if self.half and isinstance(module, nn.Linear):
                module.bfloat16()  # or autocast would convert it again at every step
        self.encoder = encoder.to(parts.runtime.device)
        self.head = nn.Linear(encoder.config.hidden_size, len(task.outputs)).to(parts.runtime.device)
        self.changing = {name: weight for name, weight in encoder.named_parameters() if weight.requires_grad}
        groups = [{"params": list(self.changing.values())}, {"params": list(self.head.parameters())}]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
        self.pass_tokens = PASS_TOKENS[parts.runtime.device]
        self.checkpoint = parts.fitted / ".checkpoint.safetensors"

    def _passages(self, clips: list[tuple[Turn, str]], first: int) -> list[Passage]:
        """Each labelled turn gets the number of its row in `targets`, counted from `first`."""
        passages: list[Passage] = []
        latest: dict[tuple[str, ...], Passage] = {}
        for number, (given, _) in enumerate(clips, first):
            turn = visible(given, self.tokeniser, self.past_only)
            passage = latest.get(turn.passage)
            if passage is None or passage.labels[turn.position] != IGNORED:
                passages.append(passage := tokenise(self.tokeniser, turn.passage))
                latest[turn.passage] = passage
            passage.labels[turn.position] = number
        return passages

    def run(self) -> None:
        plan = [(epoch, batch) for epoch in range(self.settings.epochs) for batch in self._batches(epoch)]
        done, scores = self._resume()
        saved, metric = time.monotonic(), METRICS[self.task.default_metric]
        with bar(len(plan) - done, f"{self.parts.spec.name}: tuning", "step") as progress:
            for step in range(done, len(plan)):
                epoch, batch = plan[step]
                self._step(batch, step, len(plan))
                progress.update()
                if ends_epoch := (step + 1 == len(plan) or plan[step + 1][0] != epoch):
                    scores.append(self._dev_score())
                    progress.clear()
                    say(f"{self.parts.spec.name}: epoch {epoch + 1}, dev {metric.title} {scores[-1]:.3f}")
                    if scores[-1] == (max(scores) if metric.sign > 0 else min(scores)):
                        _save(
                            {name: weight.half() for name, weight in self.changing.items()},
                            self.parts.fitted / "encoder.safetensors",
                        )
                if step + 1 < len(plan) and (ends_epoch or time.monotonic() - saved > CHECKPOINT_SECONDS):
                    self._save_checkpoint(step + 1, scores)
                    saved = time.monotonic()
        write_json(self.parts.fitted / "tuning.json", {"context": self.settings.context, "dev_scores": scores})
        self.checkpoint.unlink(missing_ok=True)

    def _batches(self, epoch: int) -> list[list[Passage]]:
        """Shuffled batches of about `tuning.batch` turns, of passages that are near in length."""
        random = np.random.default_rng(epoch)
        lengths = np.array([len(passage.ids) for passage in self.train]) * random.uniform(0.9, 1.1, len(self.train))
        batches: list[list[Passage]] = [[]]
        for position in np.argsort(lengths):
            if sum(label != IGNORED for passage in batches[-1] for label in passage.labels) >= self.settings.batch:
                batches.append([])
            batches[-1].append(self.train[position])
        return [batches[position] for position in random.permutation(len(batches))]

    def _passes(self, passages: list[Passage]) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Logits and targets of the labelled turns, in pieces that fit in memory."""
        longest = max(len(passage.ids) for passage in passages)
        size = math.ceil(len(passages) / math.ceil(len(passages) * longest / self.pass_tokens))
        for first in range(0, len(passages), size):
            piece = passages[first : first + size]
            with torch.autocast(self.parts.runtime.device, torch.bfloat16, enabled=self.half):
                states, owners = read(self.encoder, piece, self.tokeniser, self.past_only)
            labels = padded([p.labels for p in piece], max(len(p.labels) for p in piece), IGNORED).to(owners.device)
            shares = (owners[:, None, :] == torch.arange(labels.shape[1], device=owners.device)[:, None]).float()
            pooled = (shares / shares.sum(2, keepdim=True).clamp_min(1)) @ states
            yield self.head(pooled[labels != IGNORED]), self.targets[labels[labels != IGNORED]]

    def _step(self, batch: list[Passage], step: int, steps: int) -> None:
        self.tuned.train()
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
        nn.utils.clip_grad_norm_(self._weights(), 1.0, foreach=True)
        self.optimiser.step()

    @torch.no_grad()
    def _dev_score(self) -> float:
        self.tuned.eval()
        ordered = sorted(self.dev, key=lambda passage: len(passage.ids))
        results = [pair for first in range(0, len(ordered), 16) for pair in self._passes(ordered[first : first + 16])]
        if not results:
            return 0.0
        logits, targets = (torch.cat(part).cpu().numpy() for part in zip(*results, strict=True))
        task, predictions = self.task, self.task.decode(self.task.activate(logits))
        rule = task.fit_rule(predictions, known := task.decode(targets), known, task.default_metric)
        return task.score(known, task.decide(predictions, rule))[task.default_metric]

    def _weights(self) -> list[torch.Tensor]:
        return [*self.changing.values(), *self.head.parameters()]

    def _save_checkpoint(self, done: int, scores: list[float]) -> None:
        state = {"done": torch.tensor(done), "scores": torch.tensor(scores, dtype=torch.float64)}
        for number, weight in enumerate(self._weights()):
            state |= {
                f"{number}.{name}": value for name, value in {"weight": weight, **self.optimiser.state[weight]}.items()
            }
        _save(state, self.checkpoint)

    @torch.no_grad()
    def _resume(self) -> tuple[int, list[float]]:
        try:
            state = load_file(self.checkpoint)
        except (OSError, SafetensorError):
            return 0, []
        for number, weight in enumerate(self._weights()):
            weight.copy_(state[f"{number}.weight"])
            moments = ("step", "exp_avg", "exp_avg_sq")
            self.optimiser.state[weight] = {
                name: state[f"{number}.{name}"].to(weight.device, copy=True) for name in moments
            }
        say(f"{self.parts.spec.name}: resuming after step {int(state['done'])}")
        return int(state["done"]), state["scores"].tolist()


def _save(tensors: dict[str, torch.Tensor], path: Path) -> None:
    with replacing(path) as aside:
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, aside)
