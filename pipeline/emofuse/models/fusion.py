"""The interface of a fusion, and finding one by its name."""

from abc import ABC, abstractmethod
from importlib import import_module

import torch
from torch import nn

from emofuse.errors import UserError
from emofuse.models.sequences import Sequence
from emofuse.settings.model import fusion_names

ALSO_USES = ("models.fusions",)


class Fusion(nn.Module, ABC):
    """Turns a masked sequence for each modality, whose steps are `widths` wide, into a vector of `self.width` a clip.

    Any modality may be absent from any clip, and what a sequence holds at its masked steps must have no effect.
    """

    per_pair = False  # get a sequence for each pair of modalities that attend to each other, as AVaTER's fusions do
    learning_rate = 1.0  # of a network that holds it, as a multiple of training.learning_rate
    neutral = 0.0  # the value that leaves the other inputs as they are, around which the inputs start

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.width = widths[0]

    @abstractmethod
    def forward(self, sequences: list[Sequence]) -> torch.Tensor: ...


def named(name: str) -> type[Fusion]:
    if name not in fusion_names():
        raise UserError(f"This model's fusion, '{name}', is not in this project. Copy its file to models/fusions/.")
    module = import_module(f"emofuse.models.fusions.{name}")
    classes = (value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Fusion))
    own = [value for value in classes if value.__module__ == module.__name__]
    if len(own) != 1:
        raise UserError(f"{module.__file__} must define one subclass of Fusion, and defines {len(own)}.")
    return own[0]
