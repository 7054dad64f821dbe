"""The one training loop: one model, one fold, one seed."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch.nn import functional

from emofuse.errors import UserError
from emofuse.networks.classifier import PARTS, Batch, Classifier
from emofuse.training import calibration
from emofuse.training.batches import gather, thread_tensors
from emofuse.training.conversations import Conversations
from emofuse.training.corpus import Fold
from emofuse.training.design import Design
from emofuse.training.fronts import View
from emofuse.training.results import Trained

MOST_STEPS = 300  # in an epoch; a larger corpus gets larger batches
SCORING_BATCH = 256
Value = TypeVar("Value")


class Trainer:
    def __init__(self, design: Design, views: dict[str, View], fold: Fold, talk: Conversations, seed: int) -> None:
        self.design, self.views, self.fold, self.talk = design, views, fold, talk
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.half = self.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        torch.backends.cudnn.deterministic = True
        self.size = max(design.training.batch, math.ceil(len(fold.train) / MOST_STEPS))
        self.scoring_size = SCORING_BATCH
        self.random = np.random.default_rng([seed, fold.number])
        torch.manual_seed(int(self.random.integers(1 << 62)))
        self.model = Classifier(design.blueprint(views, fold.classes)).to(self.device)
        self.flattered = any(view.supervised for view in views.values())  # an encoder was tuned on the training rows
        self.targets = np.full(len(fold.labels), -1)
        self.targets[fold.train] = fold.labels[fold.train]

    def run(self) -> Trained:
        """Keep the epoch with the lowest dev loss, then calibrate on the dev rows.

        Rows that a tuned encoder has learned by heart can teach the network to overrate it, so there the
        probes' blend competes as it is.
        """
        model, settings, truth = self.model, self.design.training, self.fold.labels[self.fold.dev]
        if model.plan.probes:
            self._blend_probes()
        optimiser = torch.optim.AdamW(
            model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        curve: list[tuple[float, float, float]] = []
        best, lowest, first = 0, math.inf, 0 if model.plan.probes and self.flattered else 1
        for epoch in range(first, settings.epochs + 1):
            loss = self._in_memory(lambda: self._epoch(optimiser)) if epoch else 0
            logits, _ = self._in_memory(lambda: self.logits(self.fold.dev))
            dev_loss = float(functional.cross_entropy(torch.from_numpy(logits), torch.from_numpy(truth)))
            if epoch:
                curve.append((loss, dev_loss, float(np.mean(logits.argmax(1) == truth))))
            if epoch == first or dev_loss < lowest:
                best, lowest, dev = epoch, dev_loss, logits
                state = {name: value.clone() for name, value in model.state_dict().items()}
            elif epoch - best >= settings.patience:
                break
        if not np.isfinite(dev).all():
            raise UserError("Training diverged. Lower training.learning_rate in params.yaml.")
        model.load_state_dict(state)
        model.temperature.fill_(temperature := calibration.temperature(dev, truth))
        predicted, attention = self._in_memory(lambda: self.logits(self.fold.predict, with_attention=True))
        saved = {name: value.cpu().contiguous().numpy() for name, value in model.state_dict().items()}
        return Trained(model.plan, _softmax(dev / temperature), _softmax(predicted), curve, attention, saved)

    def _in_memory(self, work: Callable[[], Value]) -> Value:
        """Halve the batches until they fit on the GPU."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                if self.size == self.scoring_size == 1:
                    raise UserError("The GPU's memory is full. Free it, or set CUDA_VISIBLE_DEVICES=''.") from None
                self.size, self.scoring_size = max(self.size // 2, 1), max(self.scoring_size // 2, 1)

    def _blend_probes(self) -> None:
        fold, plan = self.fold, self.model.plan
        judges = fold.dev if self.flattered else np.union1d(fold.pool, fold.dev)
        scores = np.stack([view.scores[judges] for view in self.views.values()], 1)
        counts = np.bincount(fold.labels[fold.pool], minlength=fold.classes)
        for subset in range(len(self.model.trust)):
            present = [place for place, stream in enumerate(plan.streams) if subset & plan.bit(stream)]
            trust, prior = calibration.blend(scores[:, present], fold.labels[judges], counts)
            self.model.trust[subset, present] = torch.from_numpy(trust).to(self.model.trust)
            self.model.prior[subset] = torch.from_numpy(prior)

    def _epoch(self, optimiser: torch.optim.Optimizer) -> float:
        self.model.train()
        total = torch.zeros((), device=self.device)
        for units in self.talk.batches(self.fold.train, self.size, self.random):
            positions = np.concatenate(units)
            with torch.autocast(self.device, torch.bfloat16, enabled=self.half):
                logits, _ = self.model(self._batch(units, self._dropped(positions)))
            targets = torch.from_numpy(self.targets[positions]).to(self.device)
            loss = functional.cross_entropy(logits.float(), targets, ignore_index=-1, reduction="sum")
            optimiser.zero_grad()
            (loss / self.size).backward()
            optimiser.step()
            total += loss.detach()
        return float(total) / len(self.fold.train)

    def _dropped(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """Modality dropout, which teaches the model to do without. A clip always keeps one."""
        streams, modalities = self.model.plan.streams, list(self.model.plan.widths)
        has = np.zeros((len(modalities), len(positions)), bool)
        for stream in streams:
            has[modalities.index(stream.modality)] |= self.views[stream.name].features.lengths[positions] > 0
        dropped = self.random.random(has.shape) < self.design.network.modality_dropout
        dropped &= (has & ~dropped).any(0)
        return {stream.name: dropped[modalities.index(stream.modality)] for stream in streams}

    def _batch(self, units: list[list[int]], hidden: dict[str, np.ndarray]) -> Batch:
        batch = gather(self.views, np.concatenate(units), hidden, self.device)
        batch.threads = thread_tensors(self.talk.threads(units), self.device)
        return batch

    @torch.no_grad()
    def logits(
        self, wanted: np.ndarray, without: str = "", with_attention: bool = False
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Logits of the wanted clips, perhaps with one modality masked, and where each attention pair looked."""
        self.model.eval()
        hidden = {stream.name: np.array(True) for stream in self.model.plan.streams if stream.modality == without}
        logits = np.zeros((len(self.targets), self.fold.classes), np.float32)
        attention: dict[str, np.ndarray] = {}
        for units in self.talk.batches(wanted, self.scoring_size):
            positions = np.concatenate(units)
            output, looks = self.model(self._batch(units, hidden))
            logits[positions] = output.cpu().numpy()
            for pair, weights in looks.items() if with_attention else ():
                attention.setdefault(pair, np.zeros((len(logits), PARTS), np.float16))[positions] = (
                    weights.cpu().numpy()
                )
        return logits[wanted], {pair: weights[wanted] for pair, weights in attention.items()}


def _softmax(logits: np.ndarray) -> np.ndarray:
    return torch.from_numpy(logits).softmax(1).numpy()
