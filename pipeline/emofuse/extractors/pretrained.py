"""Loading transformers models, and putting any torch model on its fast path."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from emofuse.errors import UserError
from emofuse.extractors import int8
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.samples import sample
from emofuse.hardware import Runtime

GPU_CLIPS = 32
UNUSED = ("pooler.", "masked_spec_embed")  # may be absent from a checkpoint, since no extractor reads them

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load(folder: Path, layers: tuple[int, ...] | None = None, **changes: Any) -> Any:
    """Load a model in float32, without the layers above the last one used. Never leaves a weight random."""
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        if layers and max(layers) > config.num_hidden_layers:
            raise UserError(f"{folder} has {config.num_hidden_layers} layers, so `layers` can't hold {max(layers)}.")
        config.update(changes | ({"num_hidden_layers": max(*layers, 1)} if layers else {}))
        model, report = transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError) as error:
        raise UserError(f"Can't load the model in {folder}: {str(error).splitlines()[0]}") from None
    if missing := sorted(key for key in report["missing_keys"] if not any(part in key for part in UNUSED)):
        raise UserError(f"The model in {folder} lacks {len(missing)} weights, such as {missing[0]}. Download it again.")
    return model.eval()


def dtype(runtime: Runtime) -> torch.dtype:
    return {"bfloat16": torch.bfloat16, "float16": torch.float16}.get(runtime.precision, torch.float32)


class TorchExtractor(Extractor):
    """On a processor, one clip's frames or time steps already fill a core, and clips run side by side in threads."""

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
        chosen = [output.hidden_states[layer] for layer in self.spec.layers or ()] or [output.last_hidden_state]
        return [state.float() for state in chosen]


def compact(features: torch.Tensor) -> np.ndarray:
    """Half precision halves the disk used, and its rounding is below that of the fast paths."""
    return features.clamp(-65504, 65504).to("cpu", torch.float16).numpy()
