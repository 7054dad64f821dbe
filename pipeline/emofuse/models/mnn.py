"""The Meaningful Neural Network (section 3.3 and Table 1 of its paper)."""

from itertools import pairwise

import torch
from torch import nn

from emofuse.models.config import ModelConfig
from emofuse.models.context import DialogueContext, Threads
from emofuse.models.fusions.concat import Concat
from emofuse.models.sequences import Sequence

# Table 1's ReLU layers. Each component ends in a softmax over the classes, which is its directive layer, or for
# audio its second specialised layer. The paper has no video, which takes text's column.
NEURONS = {"text": (500, 200, 50), "video": (500, 200, 50), "audio": (50, 20), "bimodal": (300, 200, 50)}
BIMODAL_WIDTH = 898
LIGHT = 4  # `sizes: light` divides the wide components by this


def component(given: int, neurons: tuple[int, ...], config: ModelConfig) -> nn.Sequential:
    """Equations 12 and 16: layers that see one component alone. Only classes that exclude each other get a softmax."""
    layers = [layer for pair in pairwise((given, *neurons)) for layer in (nn.Linear(*pair), nn.ReLU())]
    last = nn.Softmax(1) if config.one_class else nn.Identity()
    return nn.Sequential(nn.Dropout(config.dropout), *layers, nn.Linear(neurons[-1], config.outputs), last)


class Mnn(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        widths, shrink = dict(config.widths), 1 if config.sizes == "table1" else LIGHT
        self.contexts = nn.ModuleDict({name: DialogueContext(width, config.context) for name, width in widths.items()})
        self.marks = nn.ModuleDict({name: Concat([width]) for name, width in widths.items()})
        # Section 4.2 joins text and audio. A corpus with another two modalities joins those.
        self.pair = [name for name in ("text", "audio", "video") if name in widths][:2] if len(widths) > 1 else []
        if self.pair:
            widths["bimodal"] = BIMODAL_WIDTH // shrink**2
            self.project = nn.Linear(sum(widths[name] for name in self.pair), widths["bimodal"])
        sizes = {
            name: NEURONS[name] if name == "audio" else tuple(n // shrink for n in NEURONS[name]) for name in widths
        }
        self.components = nn.ModuleDict({n: component(widths[n], sizes[n], config) for n in widths})
        self.output = nn.Linear(len(widths) * config.outputs, config.outputs)  # the fusion layer, equation 20
        self.undecided = config.one_class / config.outputs
        with torch.no_grad():  # start as a vote of the components: gradients through two softmaxes are faint
            self.output.weight.copy_(
                (4 if config.one_class else 1 / len(widths)) * torch.eye(config.outputs).repeat(1, len(widths))
            )

    def directives(self, sequences: dict[str, Sequence], threads: Threads | None) -> dict[str, torch.Tensor]:
        """Each component's class probabilities. One whose input is absent says nothing: all classes alike."""
        present = {name: sequences[name].present for name in self.contexts}
        vectors = {
            name: context(self.marks[name]([sequences[name]]), threads) for name, context in self.contexts.items()
        }
        if self.pair:
            vectors["bimodal"] = self.project(torch.cat([vectors[name] for name in self.pair], 1))
            present["bimodal"] = present[self.pair[0]] | present[self.pair[1]]
        return {
            name: layers(vectors[name]).where(present[name][:, None], self.undecided)
            for name, layers in self.components.items()
        }

    def forward(
        self, sequences: dict[str, Sequence], threads: Threads | None
    ) -> tuple[torch.Tensor, dict[str, Sequence]]:
        return self.output(torch.cat(list(self.directives(sequences, threads).values()), 1)), {}
