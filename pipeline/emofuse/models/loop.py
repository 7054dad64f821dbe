"""The one training loop: the networks of one model and fold, one for each seed."""

import math
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch

from emofuse import hardware
from emofuse.errors import UserError
from emofuse.models import fusion
from emofuse.models.batches import Clips, Units
from emofuse.models.blend import LateFusion
from emofuse.models.config import TrainingConfig
from emofuse.models.data import Fold
from emofuse.models.network import PARTS, Batch, Network
from emofuse.models.optimiser import AdamW
from emofuse.models.probes import AXES_SIZE
from emofuse.settings.model import TrainingSettings

MOST_STEPS = 300  # in an epoch; a larger corpus gets larger batches
SCORING_BATCH = 256
AVERAGED_EPOCHS = 2  # the memory of the moving average of the weights, which is the network that is scored
AXES_NOISE = 0.4 * AXES_SIZE
PRIOR_CLIPS = 200  # late fusion's answers are mixed into the targets, with the weight of this many labelled clips
Curve = list[tuple[float, float]]  # the training and the dev loss of each epoch


@torch.no_grad()
def run_network(
    network: Network, clips: Clips, late: LateFusion, wanted: np.ndarray, with_attention: bool = False
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The logits of the wanted clips and, if asked for, where each attention pair looked."""
    device, count = str(next(network.parameters()).device), len(clips.subsets)
    logits = np.zeros((count, network.config.outputs), np.float32)
    attention: dict[str, np.ndarray] = {}

    def run(size: int) -> None:
        for units in clips.batches(wanted, size):
            positions = np.concatenate(units)
            output, pairs = network(clips.tensors(units, clips.subsets[positions], late, device), with_attention)
            logits[positions] = output.cpu().numpy()
            for pair, weights in pairs.items():
                attention.setdefault(pair, np.zeros((count, PARTS), np.float16))[positions] = weights.cpu().numpy()

    _fitting_in_memory(run, SCORING_BATCH)
    return logits[wanted], {pair: weights[wanted] for pair, weights in attention.items()}


def _fitting_in_memory[Value](work: Callable[[int], Value], size: int) -> Value:
    """Halve the batch size until the work fits on the GPU."""
    while True:
        try:
            return work(size)
        except torch.OutOfMemoryError:
            if size == 1:
                raise UserError("The GPU's memory is full. Free it, or set CUDA_VISIBLE_DEVICES=''.") from None
            size //= 2


class Trainer:
    """One network, with the clips that it learns from and those that it holds out."""

    def __init__(
        self,
        clips: Clips,
        late: LateFusion,
        fold: Fold,
        training: TrainingConfig,
        seed: int,
        train: np.ndarray,
    ) -> None:
        self.task, self.clips, self.late, self.train = fold.task, clips, late, train
        settings, self.regularisation, self.device = training.optimisation, training.network, hardware.device()
        self.half = self.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self.size = max(settings.batch, math.ceil(len(train) / MOST_STEPS))
        self.targets = np.full_like(fold.targets, np.nan)  # a dialogue's other turns are read, but not learned from
        self.targets[train] = fold.targets[train]
        self.score_sizes = np.sqrt(np.square(clips.scores[train]).mean((0, 2), keepdims=True))
        self.prior = PRIOR_CLIPS / (PRIOR_CLIPS + len(train)) if self.regularisation.probes else 0
        self.random = np.random.default_rng([seed, fold.number])
        self._seed()
        self.network = Network(clips.config).to(self.device)
        self.average = deepcopy(self.network).eval().requires_grad_(False)
        rate = settings.learning_rate * fusion.named(training.fusion).learning_rate
        self.optimiser = AdamW([w for w in self.network.parameters() if w.requires_grad], rate, settings.weight_decay)
        self.weights, self.averages = ([w.detach() for w in n.parameters()] for n in (self.network, self.average))
        self.steps = 0

    def _seed(self) -> None:
        """`torch.manual_seed` seeds every kind of device, which takes as long as a step."""
        seed = int(self.random.integers(1 << 62))
        torch.default_generator.manual_seed(seed)
        if self.device != "cpu":
            torch.manual_seed(seed)

    def epoch(self) -> float:
        self._seed()
        return _fitting_in_memory(self._epoch, self.size)

    def _epoch(self, size: int) -> float:
        self.size, total = size, torch.zeros((), device=self.device)
        for units in self.clips.batches(self.train, size, self.random):
            positions = np.concatenate(units)
            subsets = self._shown(positions)
            batch = self._noisy_batch(units, subsets)
            with torch.autocast(self.device, torch.bfloat16, enabled=self.half):
                logits, _ = self.network(batch)
            known = np.flatnonzero(~np.isnan(self.targets[positions, 0]))
            late = self.task.activate(batch.scores.sum(1).cpu().numpy() + self.late.biases[subsets])
            targets = (1 - self.prior) * self.targets[positions] + self.prior * late
            loss = self.task.torch_loss(logits[known].float(), torch.from_numpy(targets[known]).to(self.device))
            self.optimiser.step(loss / size)
            total += loss.detach()
            self.steps += 1
            memory = min(1 + self.steps / 4, AVERAGED_EPOCHS * math.ceil(len(self.train) / size))
            torch._foreach_lerp_(self.averages, self.weights, 1 / memory)
        for copy, buffer in zip(self.average.buffers(), self.network.buffers(), strict=True):
            copy.copy_(buffer)
        return float(total) / len(self.train)

    def _noisy_batch(self, units: Units, subsets: np.ndarray) -> Batch:
        """Noise on the probes' scores and axes keeps a network from learning the quirks of its few speakers."""
        batch, noise = self.clips.tensors(units, subsets, self.late, self.device), self.regularisation.noise
        if self.regularisation.probes:
            sizes = torch.from_numpy(noise * self.late.weigh(self.score_sizes, subsets)).to(self.device)
            batch.scores += sizes * torch.randn_like(batch.scores) * (batch.scores != 0)
        for extracted, (steps, _) in zip(self.clips.features, batch.sequences, strict=True):
            if extracted.reduced is not None:
                steps += noise * AXES_NOISE * torch.randn_like(steps[:, :1])
        return batch

    def _shown(self, positions: np.ndarray) -> np.ndarray:
        """Modality dropout, which teaches the network to do without. A clip always keeps one."""
        bits, subsets = 1 << np.arange(len(self.clips.config.widths)), self.clips.subsets[positions]
        kept = (
            subsets & (self.random.random((len(positions), len(bits))) >= self.regularisation.modality_dropout) @ bits
        )
        return np.where(kept > 0, kept, subsets)


def train(
    trainers: list[Trainer], devs: list[np.ndarray], targets: np.ndarray, settings: TrainingSettings
) -> tuple[list[Network], list[np.ndarray], Curve]:
    """The networks at the epoch of their lowest dev loss, their logits on their dev clips, and the learning curve.

    They share that epoch, since a few held-out speakers of a single network would choose it largely by luck.
    """
    torch.backends.cudnn.deterministic = True
    task, dev_targets = trainers[0].task, targets[np.concatenate(devs)]
    curve: Curve = []
    best, networks = 0, [trainer.average for trainer in trainers]
    states = [list(network.state_dict().values()) for network in networks]
    for epoch in range(settings.epochs):
        loss = float(np.mean([trainer.epoch() for trainer in trainers]))
        logits = [run_network(t.average, t.clips, t.late, dev)[0] for t, dev in zip(trainers, devs, strict=True)]
        temperature = task.temperature(np.concatenate(logits), dev_targets)
        curve.append((loss, task.loss(np.concatenate(logits) / temperature, dev_targets) / len(dev_targets)))
        if epoch == 0 or curve[-1][1] < curve[best][1]:
            best, best_logits = epoch, logits
            kept = [[value.clone() for value in state] for state in states]
        elif epoch - best >= settings.patience:
            break
    if not np.isfinite(curve[best][1]):
        raise UserError("Training diverged. Lower training.learning_rate in params.yaml.")
    for state, values in zip(states, kept, strict=True):
        torch._foreach_copy_(state, values)
    return networks, best_logits, curve
