"""Holding an extractor to its stock model: the library's own forward pass, whole and in float32, on a fixed sample."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import transformers

from emofuse.errors import UserError
from emofuse.extractors.base import Extractor, Parts, construct
from emofuse.extractors.pretrained import encoder_of, load_whole
from emofuse.extractors.samples import sample
from emofuse.extractors.spec import Spec
from emofuse.hardware import Runtime
from emofuse.prepare.frames import resize
from emofuse.prepare.transcripts import Transcript
from emofuse.prepare.waveforms import RATE, Waveform

FLOAT32_ERROR = 0.002  # relative; features are stored in float16, which rounds by a tenth of that
FAST_ERROR = 0.3  # far above the rounding of a fast precision that works
TEXTS = ("So sad.", "I am so very happy today", "Why did you do it again? I can't believe it!")
# What a model raises when it is given an input that it was not made for.
MISFITS = (ArithmeticError, AssertionError, AttributeError, LookupError, OSError, RuntimeError, TypeError, ValueError)
Pairs = list[tuple[Any, Any]]  # ours, and the stock model's


def verified(parts: Parts) -> Extractor:
    """Construct an extractor, or stop if it does not give what its model gives."""
    spec = parts.spec
    if spec.code not in COMPARISONS:
        return construct(parts)
    name = f"{spec.name}: {spec.model}, read like {spec.like or spec.name},"
    try:
        exact = construct(replace(parts, runtime=Runtime("cpu", "float32")))
        stock = load_whole(replace(parts, spec=replace(spec, layers=None)))
        with torch.inference_mode():
            error = max(_error(*pair) for pair in COMPARISONS[spec.code](exact, stock, parts))
            expected = exact.encode([sample(spec)])[0]
    except MISFITS as cause:
        raise UserError(f"{name} does not run ({_first_line(cause)}). docs/extractors.md says what fits.") from None
    if not error <= FLOAT32_ERROR:
        raise UserError(f"{name} is {error:.1%} off what the model gives by itself. It needs an extractor of its own.")
    if parts.runtime == exact.runtime:
        return exact
    del exact, stock
    try:
        fast = construct(parts)
        error = _error(fast.encode([sample(spec)])[0], expected)
    except MISFITS as cause:
        fault = f"fails ({_first_line(cause)})"
    else:
        if error <= FAST_ERROR:
            return fast
        fault = f"is {error:.0%} off"
    raise UserError(f"{name} {fault} in {parts.runtime.precision}. Set `precision: float32`.")


def _error(ours: Any, theirs: Any) -> float:
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    if ours.shape != theirs.shape:
        raise ValueError(f"it gives the shape {theirs.shape}, where {ours.shape} was expected")
    return float(np.nan_to_num(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs), nan=np.inf))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def _layers(model: Any, spec: Spec, inputs: dict[str, Any]) -> list[torch.Tensor]:
    output = encoder_of(model, spec.modality)(**inputs, output_hidden_states=True)
    return [output.hidden_states[layer] for layer in spec.layers or ()] or [output.last_hidden_state]


def _text(extractor: Any, stock: Any, parts: Parts) -> Pairs:
    tokenizer, pairs = transformers.AutoTokenizer.from_pretrained(parts.weights), []
    for position, rows in extractor.run([Transcript(text, ()) for text in TEXTS]):
        inputs = tokenizer(TEXTS[position], return_tensors="pt")
        if "token_type_ids" in inputs and not inputs["token_type_ids"].any():  # the default, which not all accept
            del inputs["token_type_ids"]
        pairs.append((rows, torch.stack(_layers(stock, parts.spec, inputs)).mean(0)[0]))
    return pairs


def _image(extractor: Any, stock: Any, parts: Parts) -> Pairs:
    frame = resize(sample(parts.spec)[0], extractor.side)
    processor = transformers.AutoImageProcessor.from_pretrained(parts.weights, backend="pil")
    pixels = processor([frame], do_resize=False, do_center_crop=False, return_tensors="pt")
    inputs = extractor.inputs([frame[None]])
    stock.config.mask_ratio = 0.0
    theirs = _layers(stock, parts.spec, inputs | {"pixel_values": pixels["pixel_values"]})
    return list(zip(extractor.states(**inputs), theirs, strict=True))


def _wav2vec2(extractor: Any, stock: Any, parts: Parts) -> Pairs:
    clip = sample(parts.spec)
    inputs = {"input_values": torch.from_numpy(clip.samples)[None]}
    if any(parts.weights.glob("*processor_config.json")):
        processor = transformers.AutoFeatureExtractor.from_pretrained(parts.weights)
        clip = replace(clip, samples=clip.samples - clip.samples.mean())
        inputs = processor(clip.samples, sampling_rate=RATE, return_tensors="pt")
    return [(extractor.frames([clip]), torch.cat(_layers(stock, parts.spec, inputs), 2))]


def _whisper(extractor: Any, stock: Any, parts: Parts) -> Pairs:
    """The stock encoder insists on its whole position table, so that is cut to the sample's length."""
    sound, encoder = sample(parts.spec).samples[:RATE], stock.encoder
    processor = transformers.WhisperFeatureExtractor.from_pretrained(parts.weights)
    mels = processor(0.1 * sound, sampling_rate=RATE, max_length=RATE, return_tensors="pt").input_features
    encoder.config.max_source_positions = positions = mels.shape[2] // 2
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:positions])
    activations: list[torch.Tensor] = []
    for layer in encoder.layers:
        layer.fc2.register_forward_pre_hook(lambda _, inputs: activations.append(inputs[0]))
    states = encoder(mels, output_hidden_states=True).hidden_states
    activations.insert(0, states[0] - encoder.embed_positions.weight)  # layer 0 is taken before positions are added
    theirs = [*(activations[layer] for layer in extractor.layers), states[max(extractor.layers)]]
    return [(extractor.frames([Waveform(sound, RATE)]), torch.cat(theirs, 2))]


COMPARISONS: dict[str, Callable[[Any, Any, Parts], Pairs]] = {
    "encoders:Encoder": _text,
    "encoders:Pooled": _image,
    "encoders:PatchGrid": _image,
    "wav2vec2:Wav2Vec2": _wav2vec2,
    "whisper:Whisper": _whisper,
}
