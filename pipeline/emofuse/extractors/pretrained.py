"""Loading transformers models, and putting any torch model on its fast path."""

from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError

from emofuse.errors import UserError
from emofuse.extractors import int8
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.samples import sample
from emofuse.hardware import Runtime

GPU_CLIPS = 32
UNUSED = ("pooler.", "masked_spec_embed", "mask_token")  # may be absent from a checkpoint: no extractor reads them
# Encoders that are BERT in all but name: they take any mask as it is given, and padding changes nothing.
BERTS = ("bert", "roberta", "xlm-roberta", "camembert", "electra")
# In these, the top hidden state gets no final norm, so cutting the layers above it changes nothing.
NO_FINAL_NORM = (*BERTS, "dinov2", "vit", "wav2vec2", "whisper")
INPUTS = {"video": ["pixel_values"], "audio": ["input_values", "input_features"], "text": ["input_ids"]}
PER_LAYER_LISTS = ("layer_types", "attention_window")

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load(parts: Parts, **changes: Any) -> Any:
    """The part of a checkpoint that reads the extractor's modality, in float32, without layers that are not needed."""
    return encoder_of(load_whole(parts, **changes), parts.spec.modality)


def load_whole(parts: Parts, **changes: Any) -> Any:
    """Never leaves random a weight that the modality's encoder uses."""
    folder, spec = parts.weights, parts.spec
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        own = getattr(config, "vision_config" if spec.modality == "video" else "text_config", config)
        own.update(changes | (_fewer_layers(own, max(spec.layers), parts) if spec.layers else {}))
        model, report = transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise UserError(f"Can't load the model in {folder}: {str(error).strip().splitlines()[0]}") from None
    encoder = encoder_of(model, spec.modality)
    if (reads := getattr(encoder, "main_input_name", model.main_input_name)) not in INPUTS[spec.modality]:
        raise UserError(f"{spec.model} reads {reads}, so it can't be an extractor of {spec.modality}.")
    used = set(map(id, encoder.parameters()))
    names = (name for name, weight in model.named_parameters() if id(weight) in used and name in report["missing_keys"])
    if missing := sorted(name for name in names if not any(part in name for part in UNUSED)):
        raise UserError(
            f"The model in {folder} lacks {len(missing)} weights of a {type(model).__name__}, such as {missing[0]}. "
            "It is incomplete, or was saved from another class."
        )
    return model.eval()


def encoder_of(model: Any, modality: str) -> Any:
    """One tower of a model such as CLIP, the encoder of one such as T5 or Whisper, or else the whole."""
    tower = getattr(model, "vision_model" if modality == "video" else "text_model", model)
    return tower.encoder if hasattr(tower, "encoder") and hasattr(tower, "decoder") else tower


def _fewer_layers(config: Any, top: int, parts: Parts) -> dict[str, Any]:
    if hasattr(config, "depths") or not hasattr(config, "num_hidden_layers"):  # built in stages, as Swin is
        return {}
    if top > config.num_hidden_layers:
        raise UserError(f"{parts.spec.model} has {config.num_hidden_layers} layers, so `layers` can't hold {top}.")
    # Otherwise one more layer is kept, to take the final norm.
    exact = config.model_type in NO_FINAL_NORM or parts.spec.version_1
    depth = min(max(top + (not exact), 1), config.num_hidden_layers)
    lists = {name: values[:depth] for name in PER_LAYER_LISTS if isinstance(values := vars(config).get(name), list)}
    return {"num_hidden_layers": depth, **lists}


def dtype(runtime: Runtime) -> torch.dtype:
    return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(runtime.precision, torch.float32)


class TorchExtractor(Extractor):
    """On a CPU, one clip's frames or time steps already fill a core, and clips run side by side in threads."""

    model: Any
    # The first blocks decide which positions become attention sinks, and int8's noise can tip that choice.
    exact_blocks = 2

    def __init__(self, parts: Parts, model: Any) -> None:
        super().__init__(parts)
        self.model = model.requires_grad_(False).to(parts.runtime.device, dtype(parts.runtime))

    def warm_up(self) -> None:
        if self.runtime.precision == "int8":
            int8.quantise(self.model, lambda: self.encode([sample(self.spec)]), self.exact_blocks)

    def batch_size(self, shape: Any) -> int:
        return GPU_CLIPS if self.runtime.device == "cuda" else 1

    def tensor(self, values: np.ndarray | torch.Tensor) -> torch.Tensor:
        return torch.as_tensor(values).to(self.runtime.device, dtype(self.runtime))

    def states(self, **inputs: Any) -> list[torch.Tensor]:
        """The chosen layers' outputs in float32, or else the last layer's."""
        output = self.model(**inputs, output_hidden_states=self.spec.layers is not None)
        if self.spec.layers and max(self.spec.layers) > (depth := len(output.hidden_states) - 1):
            raise UserError(f"{self.spec.model} has {depth} stages, so `layers` can't hold {max(self.spec.layers)}.")
        chosen = [output.hidden_states[layer] for layer in self.spec.layers or ()] or [output.last_hidden_state]
        return [state.float() for state in chosen]


def compact(features: torch.Tensor) -> np.ndarray:
    """Half precision halves the disk used, and its rounding is below that of the fast paths."""
    return features.clamp(-65504, 65504).to("cpu", torch.float16).numpy()
