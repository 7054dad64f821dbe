"""A text encoder that is fine-tuned on a fold's training clips.

With `tuning.context`, a dialogue is one sequence and each turn is read from its own tokens.
The embeddings and the lowest `frozen_layers` stay as they are, and only what changed is saved.
"""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from emofuse.errors import UserError
from emofuse.extractors.base import Examples, Parts
from emofuse.extractors.pretrained import TorchExtractor, compact, dtype, load
from emofuse.extractors.text import frozen_states
from emofuse.extractors.text.dialogue import PASSAGE_TOKENS, Passage, model_inputs, tokenise, visible
from emofuse.extractors.text.encoders import Tokeniser, takes_any_mask, texts_a_batch
from emofuse.extractors.text.mixed_precision import MasterWeights, use_byte_dropout
from emofuse.extractors.text.packing import run_packed
from emofuse.extractors.text.passages import Turn
from emofuse.extractors.text.tuner import TunedLayers, Tuner
from emofuse.files import read_json, write_json
from emofuse.hardware import one_thread
from emofuse.parallel import in_threads
from emofuse.progress import bar

VECTOR = 16  # float32 values in the widest register of a CPU
TASK_PASSAGES = 256  # a thread's work at a time, which Ctrl-C waits for
Shape = tuple[str, ...] | int


class PassageEncoder(TorchExtractor):
    """The last layer's states of a turn's tokens."""

    def __init__(self, parts: Parts, model: Any, past_only: bool, frozen_layers: int) -> None:
        super().__init__(parts, model)
        self.tokeniser, self.past_only, self.frozen_layers = Tokeniser(parts, model), past_only, frozen_layers
        self.frozen_key = (replace(parts, fitted=Path()), past_only, frozen_layers)
        self.frozen: frozen_states.FrozenStates | None = None

    def warm_up(self) -> None:
        super().warm_up()  # int8 measures each layer here, so none may be skipped yet
        self.frozen = frozen_states.latest.get(self.frozen_key)

    def windows(self, clip: Turn) -> list[Turn]:
        return [visible(clip, self.tokeniser, self.past_only)]

    def shape(self, clip: Turn) -> Shape:
        """A passage's turns come from one pass. Lone texts are batched by length, as for a frozen encoder."""
        return clip.passage if len(clip.passage) > 1 else self._padded(self.tokeniser.length(clip.passage[0]))

    def _padded(self, length: int) -> int:
        """Tokens that don't fill a CPU's vector are rounded otherwise, so later turns would move the last bits."""
        if not (self.past_only and takes_any_mask(self.model)):
            return length
        return int(min(math.ceil(length / VECTOR) * VECTOR, self.tokeniser.positions))

    def batch_size(self, shape: Shape) -> int:
        return texts_a_batch(self.runtime, shape) if isinstance(shape, int) else PASSAGE_TOKENS

    def problem(self, clip: Turn) -> str | None:
        return self.tokeniser.problem(clip.passage[clip.position])

    def encode(self, batch: list[Turn]) -> list[np.ndarray]:
        states = self.read(batch)
        passages = {lines: tokenise(self.tokeniser, lines) for lines in {turn.passage for turn in batch}}
        return [
            compact(states[passage][torch.tensor(passage.turns) == turn.position].float())
            for turn, passage in ((turn, passages[turn.passage]) for turn in batch)
        ]

    @torch.inference_mode()
    def read(self, batch: list[Turn]) -> dict[Passage, torch.Tensor]:
        """The states of each passage in a batch of one shape."""
        passages = [tokenise(self.tokeniser, lines) for lines in dict.fromkeys(turn.passage for turn in batch)]
        shape = self.shape(batch[0])
        length = shape if isinstance(shape, int) else self._padded(len(passages[0].ids))
        if isinstance(shape, int) and self.runtime.device == "cpu" and self.runtime.precision != "int8":
            passages += passages[:1] * (self.batch_size(shape) - len(passages))  # kernels round by the batch's size
        ids, mask = model_inputs(passages, length, self.tokeniser, self.past_only, self.runtime.device)
        if self.frozen and all(passage in self.frozen for passage in passages):
            rows = [nn.functional.pad(self.frozen[each], (0, 0, 0, length - len(each.ids))) for each in passages]
            states = torch.stack(rows).to(self.runtime.device)
            for layer in self.model.encoder.layer[self.frozen_layers :]:
                states = layer(states, mask)
        else:
            states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return {passage: row[: len(passage.ids)] for passage, row in zip(passages, states, strict=True)}


class FrozenLayers(PassageEncoder):
    """A model that has only its frozen layers. It batches as the extraction will, which so finds the very same bits."""

    def read(self, batch: list[Turn]) -> dict[Passage, torch.Tensor]:
        states = super().read(batch)
        if self.frozen:
            self.frozen.update(states)
        return states

    def remember(self, clips: list[Turn], folder: Path) -> frozen_states.FrozenStates:
        if self.frozen is None:
            frozen_states.latest.clear()
            self.frozen = frozen_states.FrozenStates(folder, self.model.config.hidden_size, dtype(self.runtime))
            frozen_states.latest[self.frozen_key] = self.frozen
        groups = defaultdict(list)
        for lines in dict.fromkeys(turn.passage for turn in clips):
            if tokenise(self.tokeniser, lines) not in self.frozen:
                groups[self.shape(Turn(lines, 0))].append(Turn(lines, 0))
        tasks = [turns[n : n + TASK_PASSAGES] for turns in groups.values() for n in range(0, len(turns), TASK_PASSAGES)]
        threads = 1 if self.runtime.device == "cuda" else 0
        with bar(sum(map(len, tasks)), f"{self.spec.name}: frozen layers", "passage") as progress:
            for count in in_threads(lambda turns: sum(1 for _ in self.run(turns)), tasks, threads):
                progress.update(count)
        return self.frozen


class Tuned(PassageEncoder):
    def __init__(self, parts: Parts) -> None:
        model, saved = load(parts), read_json(parts.fitted / "tuning.json")
        stack = layer_stack(model)
        del stack[len(stack) - saved.get("dropped_layers", 0) :]
        model.load_state_dict(load_file(parts.fitted / "encoder.safetensors"), strict=False)
        super().__init__(parts, model, saved["context"] == "past", saved.get("frozen_layers", 0))

    @classmethod
    def fit(cls, parts: Parts, examples: Examples) -> None:
        scores = prepare_tuner(parts, examples).run()
        saved = examples.tuning.model_dump(include={"context", "frozen_layers", "dropped_layers"})
        write_json(parts.fitted / "tuning.json", saved | {"dev_scores": scores})


def layer_stack(model: nn.Module) -> nn.ModuleList:
    return next(module for module in model.modules() if isinstance(module, nn.ModuleList))


def prepare_tuner(parts: Parts, examples: Examples) -> Tuner:
    """BERT and its kin are cut above their frozen layers. Any other model is run whole, by its own code."""
    device, precision = parts.runtime.device, torch.bfloat16 if parts.runtime.precision == "bfloat16" else torch.float32
    frozen, past_only = examples.tuning.frozen_layers, examples.tuning.context == "past"
    model = load(parts, attention_probs_dropout_prob=0.0).requires_grad_(False).to(device)
    stack, dropped = layer_stack(model), examples.tuning.dropped_layers
    if frozen + dropped >= len(stack):
        advice = "lower tuning.frozen_layers" + (" or tuning.dropped_layers" if dropped else "")
        raise UserError(f"{parts.spec.model} has {len(stack)} layers, and none is left to tune: {advice}.")
    del stack[len(stack) - dropped :]
    layers = nn.ModuleList(list(stack)[frozen:]).requires_grad_(True)
    master = MasterWeights({name: each for name, each in model.named_parameters() if each.requires_grad}, precision)
    if device == "cpu":
        use_byte_dropout(layers)

    if takes_any_mask(model):
        del stack[frozen:]
        layers.to(precision)
        with one_thread():
            below = FrozenLayers(parts, model, past_only, frozen)
            below.warm_up()
        tokeniser, known = (
            below.tokeniser,
            below.remember([turn for turn, _ in examples.train + examples.dev], parts.fitted),
        )

        def read(passages: list[Passage]) -> torch.Tensor:
            states = torch.cat([known[passage] for passage in passages]).to(device, precision)
            return run_packed(layers, states, passages, past_only)
    else:
        tokeniser = Tokeniser(parts, model.to(precision))

        def read(passages: list[Passage]) -> torch.Tensor:
            length = max(len(passage.ids) for passage in passages)
            ids, mask = model_inputs(passages, length, tokeniser, past_only, device)
            states: torch.Tensor = model(input_ids=ids, attention_mask=mask).last_hidden_state
            return states[mask.bool()]

    return Tuner(parts, examples, tokeniser, TunedLayers(layers, master, model.config.hidden_size, read))
