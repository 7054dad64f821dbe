"""Transcribing a clip that has no transcript, with Whisper."""

import math
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from emofuse import hardware
from emofuse.errors import AbsentError, UserError
from emofuse.limits import LONG_CLIP_SECONDS
from emofuse.prepare import activity, transcripts
from emofuse.prepare.prepared import Prepared
from emofuse.prepare.sound import RATE, Track
from emofuse.prepare.waveforms import read_clip
from emofuse.settings.preparation import TranscriptSettings
from emofuse.weights import Weights

WINDOW = 30  # seconds that Whisper hears at once
NO_SPEECH = 0.6  # Whisper's own threshold on its no-speech token
TOKENS_A_SECOND = 25  # ample for Bangla, which takes several tokens a letter; it stops a decoder that loops

_lock = threading.Lock()


@lru_cache(1)
def _load(weights: Weights) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(weights.path, dtype=torch.float32)
    return transformers.WhisperProcessor.from_pretrained(weights.path), model.to(hardware.device())


def prepare(
    path: Path, settings: TranscriptSettings, start: float | None, end: float | None, weights: Weights
) -> Prepared:
    sound, seconds = read_clip(Track(path), LONG_CLIP_SECONDS, start, end)
    prepared = transcripts.prepare(transcribe(sound, weights, settings.language), settings)
    excerpts = f", from {LONG_CLIP_SECONDS} s of excerpts" if seconds > LONG_CLIP_SECONDS else ""
    prepared.notes["problems"].append(f"no transcript is given; this one is machine-made{excerpts}")
    prepared.notes["facts"] = {"machine_text": transcripts.unpack(prepared).text}
    return prepared


def transcribe(sound: np.ndarray, weights: Weights, language: str | None) -> str:
    """Whisper invents sentences for silence and noise, so the speech detector and its no-speech token must agree."""
    speech = activity.speech_probabilities([sound])
    texts = [
        _transcribe_window(sound[first * activity.HOP : last * activity.HOP], weights, language)
        for first, last in activity.cut(speech, 0, len(speech), math.ceil(WINDOW / activity.STEP))
        if activity.is_speech(speech[first:last])
    ]
    if not any(texts):
        raise AbsentError("no speech to transcribe")
    return " ".join(texts)


@torch.inference_mode()
def _transcribe_window(sound: np.ndarray, weights: Weights, language: str | None) -> str:
    with _lock:
        processor, model = _load(weights)
        mels = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features.to(model.device)
        heard = model.get_encoder()(mels)
        opening = torch.tensor([[model.config.decoder_start_token_id]], device=model.device)
        first = model(encoder_outputs=heard, decoder_input_ids=opening).logits[0, 0].softmax(0)
        if first[model.generation_config.no_timestamps_token_id - 1] > NO_SPEECH:
            return ""
        options = {"language": language, "task": "transcribe"} if model.generation_config.is_multilingual else {}
        most = min(round(TOKENS_A_SECOND * (1 + len(sound) / RATE)), 440)
        try:
            tokens = model.generate(encoder_outputs=heard, max_new_tokens=most, **options)
        except ValueError as error:
            raise UserError(
                f"params.yaml: transcripts.language: {str(error)[:80]}. Use a code such as en or bn."
            ) from None
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0])
