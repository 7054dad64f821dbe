"""A step of fine-tuning beside a plain transformers loop in float32: `python benchmarks/tuning.py CORPUS`.

Both sides tune the same layers of the same model on the same batches, in one thread, and are timed in CPU seconds.
Ours is charged its share of the one pass through the frozen layers.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import transformers

from common import read_csv, show
from emofuse.extractors import registry
from emofuse.extractors.base import Examples, Parts
from emofuse.extractors.building import gather
from emofuse.extractors.text.frozen_states import FrozenStates
from emofuse.extractors.text.passages import Turn
from emofuse.extractors.text.tuning import FrozenLayers, prepare_tuner
from emofuse.files import file_digest
from emofuse.hardware import detect, one_thread
from emofuse.settings.extraction import TuningSettings

CLIPS, STEPS = 640, 3  # a step that is not timed comes first
CASES = {"default settings": TuningSettings(), "6 of 12 layers frozen": TuningSettings(frozen_layers=6)}
Clips = list[tuple[str, str]]


def ratios(corpus: Path) -> dict[str, float]:
    """How many times as fast our step is. The corpus's manifest.csv needs `text` and `label`."""
    clips = [(row["text"], row["label"]) for row in read_csv(corpus / "manifest.csv") if row["text"]]
    drawn, found = [clips[n] for n in np.random.default_rng(0).permutation(len(clips))[:CLIPS]], {}
    with tempfile.TemporaryDirectory() as folder, one_thread():
        parts = gather(registry.tuned(registry.BUILT_IN["xlmr"]), Path(folder), file_digest, lambda: detect("auto"))
        for name, settings in CASES.items():
            seconds, batches = ours(replace(parts, fitted=Path(folder)), drawn, settings)
            found[f"Fine-tuning, a step, {name}"] = plain(parts, [drawn[:1], *batches], settings) / seconds
    return found


def clock() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
        return time.perf_counter()
    return time.process_time()


def ours(parts: Parts, clips: Clips, settings: TuningSettings) -> tuple[float, list[Clips]]:
    """The seconds that the timed steps take, and their batches."""
    remember, frozen_pass = FrozenLayers.remember, []

    def timed(encoder: FrozenLayers, turns: list[Turn], folder: Path) -> FrozenStates:
        start, states = clock(), remember(encoder, turns, folder)
        frozen_pass.append(clock() - start)
        return states

    with patch.object(FrozenLayers, "remember", timed):
        tuner = prepare_tuner(parts, Examples([(Turn((text,), 0), label) for text, label in clips], [], settings))
    batches, times = tuner.batches(0), []
    for step, batch in enumerate(batches[: STEPS + 1]):
        tuner.step(batch, step, len(batches))
        times.append(clock())
    seconds = times[-1] - times[0] + frozen_pass[0] * STEPS / (settings.epochs * len(batches))
    return seconds, [[clips[each.clips[0]] for each in batch] for batch in batches[1 : STEPS + 1]]


def plain(parts: Parts, batches: list[Clips], settings: TuningSettings) -> float:
    classes, device = sorted({label for batch in batches for _, label in batch}), parts.runtime.device
    tokenizer = transformers.AutoTokenizer.from_pretrained(parts.weights)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(parts.weights, num_labels=len(classes))
    model.to(device).train()
    for frozen in (model.base_model.embeddings, model.base_model.encoder.layer[: settings.frozen_layers]):
        frozen.requires_grad_(False)
    optimiser, times = torch.optim.AdamW(model.parameters(), settings.learning_rate), []
    for batch in batches:
        inputs = tokenizer(
            [text for text, _ in batch], padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        labels = torch.tensor([classes.index(label) for _, label in batch], device=device)
        model(**inputs.to(device), labels=labels).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        times.append(clock())
    return times[-1] - times[0]


if __name__ == "__main__":
    for name, ratio in ratios(Path(sys.argv[1])).items():
        show(name, f"{ratio:.1f} times as fast as a plain loop")
