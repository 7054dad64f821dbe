"""The trainable networks that read one extractor's steps. Each maps a sequence to one of the model's width."""

import torch
from torch import nn
from torch.nn import functional

from emofuse.models.sequences import Sequence

TEXT_CNN_WIDTH, TEXT_CNN_WORDS = 1611, 64


def _projection(given: int, wanted: int) -> nn.Module:
    return nn.Identity() if given == wanted else nn.Linear(given, wanted)


class Stepwise(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, sequence: Sequence) -> Sequence:
        return Sequence(self.layers(sequence.steps), sequence.weights)


def linear(given: int, width: int, dropout: float) -> nn.Module:
    return Stepwise(_projection(given, width))


def ann(given: int, width: int, dropout: float) -> nn.Module:
    """AVaTER's network for hand-crafted audio features (section 4.2.2), whose sizes the paper leaves open."""
    hidden = [nn.Linear(given, 256), nn.ReLU(), nn.Dropout(dropout), nn.Linear(256, 128), nn.ReLU()]
    return Stepwise(nn.Sequential(*hidden, nn.Linear(128, width)))


class SpectrogramCnn(nn.Module):
    """AVaTER's CNN (section 4.2.2): 64, 128 and 128 filters of 3x3, each pooled, then 256 dense units."""

    def __init__(self, given: int, width: int, dropout: float) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        self.side = side = given
        for before, after in ((1, 64), (64, 128), (128, 128)):
            layers += [nn.Conv2d(before, after, 3), nn.MaxPool2d(2), nn.ReLU()]
            side = (side - 2) // 2
        dense = [nn.Flatten(), nn.Linear(128 * side * side, 256), nn.ReLU(), nn.Dropout(dropout)]
        self.layers = nn.Sequential(*layers, *dense, _projection(256, width))

    def forward(self, sequence: Sequence) -> Sequence:
        """A step for each square image that the spectrogram fills or begins."""
        padding = -sequence.steps.shape[1] % self.side
        images = functional.pad(sequence.steps * sequence.mask[..., None], (0, 0, 0, padding))
        images = images.view(-1, 1, self.side, self.side).contiguous(memory_format=torch.channels_last)
        weights = functional.pad(sequence.weights, (0, padding)).unflatten(1, (-1, self.side)).sum(2)
        return Sequence(self.layers(images).unflatten(0, weights.shape), weights)


class BiLstm(nn.Module):
    """AVaTER's reader of word vectors (section 4.3.2)."""

    def __init__(self, given: int, width: int, dropout: float) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(given, 64, batch_first=True) for _ in range(2))
        self.out = nn.Sequential(nn.Dropout(dropout), _projection(128, width))

    def forward(self, sequence: Sequence) -> Sequence:
        return Sequence(self.out(both_ways(self.ahead, self.back, sequence.steps, sequence.mask)), sequence.weights)


def both_ways(ahead: nn.LSTM, back: nn.LSTM, steps: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """A bidirectional LSTM that never reads padding. Reversing by index is far quicker than packing on a CPU."""
    numbers = torch.arange(mask.shape[1], device=mask.device)
    reverse = torch.where(mask, mask.sum(1, keepdim=True) - 1 - numbers, numbers)[..., None]
    backwards = back(steps.take_along_dim(reverse, 1))[0].float().take_along_dim(reverse, 1)
    return torch.cat([ahead(steps)[0].float(), backwards], 2)  # under autocast, cuDNN gives float16


class TextCnn(nn.Module):
    """The MNN paper's text network (section 4.1.1): 40 filters of 3x3, then 100 and 150 of 4x4, then 1,611 units.

    Every convolution has stride 2 and 'same' padding, and is followed by ReLU and 2x2 max pooling.
    """

    def __init__(self, given: int, width: int, dropout: float) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        down, across = TEXT_CNN_WORDS, given
        for before, after, kernel in ((1, 40, 3), (40, 100, 4), (100, 150, 4)):
            top, left = (kernel - 2 + size % 2 for size in (down, across))
            same = nn.ZeroPad2d((left // 2, left - left // 2, top // 2, top - top // 2))
            layers += [same, nn.Conv2d(before, after, kernel, 2), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()]
            down, across = -(-down // 4), -(-across // 4)
        dense = [nn.Flatten(), nn.Dropout(dropout), nn.Linear(150 * down * across, TEXT_CNN_WIDTH), nn.ReLU()]
        self.layers = nn.Sequential(*layers, *dense, _projection(TEXT_CNN_WIDTH, width))

    def forward(self, sequence: Sequence) -> Sequence:
        words = functional.pad(
            sequence.steps * sequence.mask[..., None], (0, 0, 0, TEXT_CNN_WORDS - sequence.steps.shape[1])
        )
        vectors = self.layers(words[:, None].contiguous(memory_format=torch.channels_last))
        return Sequence.of(vectors[:, None], sequence.present[:, None])


ENCODERS = {"linear": linear, "ann": ann, "image": SpectrogramCnn, "bilstm": BiLstm, "cnn": TextCnn}
