"""Transcribing a clip that has no transcript, with Whisper."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import transformers

from emofuse.errors import AbsentError, UserError
from emofuse.prepare import activity
from emofuse.prepare.waveforms import RATE, read_sound

WINDOW = 30  # seconds that Whisper hears at once
NO_SPEECH = 0.6  # Whisper's own threshold on its no-speech token
TOKENS_A_SECOND = 25  # ample for Bangla, which takes several tokens a letter; it stops a decoder that loops

_lock = threading.Lock()


@lru_cache(1)
def _load(folder: Path) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    return transformers.WhisperProcessor.from_pretrained(folder), model.to(
        "cuda" if torch.cuda.is_available() else "cpu"
    )


@torch.inference_mode()
def transcribe(path: Path, start: float | None, end: float | None, folder: Path, language: str | None) -> str:
    """Whisper invents sentences for silence and noise, so both the level and its own no-speech token must agree."""
    sound = read_sound(path, WINDOW, start, end)
    if not activity.speech_spans(activity.levels([sound * (0.5 / abs(sound).max())]), WINDOW):
        raise AbsentError("no speech to transcribe")
    with _lock:
        processor, model = _load(folder)
        mels = processor(sound, sampling_rate=RATE, return_tensors="pt").input_features.to(model.device)
        heard = model.get_encoder()(mels)
        opening = torch.tensor([[model.config.decoder_start_token_id]], device=model.device)
        first = model(encoder_outputs=heard, decoder_input_ids=opening).logits[0, 0].softmax(0)
        if first[model.generation_config.no_timestamps_token_id - 1] > NO_SPEECH:
            raise AbsentError("no speech to transcribe")
        options = {"language": language, "task": "transcribe"} if model.generation_config.is_multilingual else {}
        most = min(round(TOKENS_A_SECOND * (1 + len(sound) / RATE)), 440)
        try:
            tokens = model.generate(encoder_outputs=heard, max_new_tokens=most, **options)
        except ValueError as error:
            raise UserError(
                f"params.yaml: transcripts.language: {str(error)[:80]}. Use a code such as en or bn."
            ) from None
        return str(processor.batch_decode(tokens, skip_special_tokens=True)[0])
