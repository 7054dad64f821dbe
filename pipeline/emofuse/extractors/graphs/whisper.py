"""Whisper's encoder on a clip's real length, a row a second."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emofuse.extractors.audio import whisper_frames
from emofuse.extractors.graphs.base import GraphExtractor
from emofuse.extractors.graphs.graph import INPUT, Graph
from emofuse.extractors.graphs.transformer import Branch, Layout
from emofuse.prepare.waveforms import RATE, Waveform

FFT, HOP = 400, 160  # samples
DYNAMIC_RANGE = 8  # powers of ten below a clip's loudest band


class Whisper(GraphExtractor):
    layout = Layout(
        "model.encoder.",
        "layers",
        Branch(
            "self_attn_layer_norm", ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"), "self_attn.out_proj"
        ),
        Branch("final_layer_norm", ("fc1",), "fc2"),
    )

    def default_layers(self) -> tuple[int, ...]:
        return whisper_frames.default_layers(self.model.depth)

    def windows(self, clip: Waveform) -> list[Waveform]:
        return whisper_frames.windows(clip, self.model.config["max_source_positions"])

    def inputs(self, clip: Waveform) -> np.ndarray:
        """The power spectrogram, as (steps, bins)."""
        steps = sliding_window_view(np.pad(whisper_frames.padded(clip), FFT // 2, "reflect"), FFT)[::HOP][:-1]
        return np.abs(np.fft.rfft(steps * np.hanning(FFT + 1)[:-1].astype(np.float32))) ** 2

    def network(self, graph: Graph) -> str:
        model = self.model
        bands = graph.op("Max", graph.op("MatMul", INPUT, _mel_filters(model.config["num_mel_bins"])), 1e-10)
        logs = graph.op("Div", graph.op("Log", bands), np.log(10))
        logs = graph.op("Max", logs, graph.op("Sub", graph.op("ReduceMax", logs), float(DYNAMIC_RANGE)))
        sound = graph.op("Unsqueeze", graph.op("Transpose", graph.op("Div", graph.op("Add", logs, 4.0), 4.0)), [0])
        for name, stride in (("conv1", 1), ("conv2", 2)):
            sound = graph.op("Gelu", graph.op("Conv", sound, *model.layer(name), pads=[1, 1], strides=[stride]))
        frames = graph.op("Transpose", graph.op("Squeeze", sound, [0]))
        positions = graph.op("Slice", model.tensors["embed_positions.weight"], [0], graph.op("Shape", frames, end=1))
        states, activations = model.run(graph, graph.op("Add", frames, positions), max(self.layers))
        top = model.norm(graph, states[-1], "layer_norm") if max(self.layers) == model.depth else states[-1]
        return graph.op("Concat", *([frames, *activations][layer] for layer in self.layers), top, axis=1)

    def encode(self, batch: list[Waveform]) -> list[np.ndarray]:
        graph, width = self.compiled(), self.model.config["d_model"]
        return [whisper_frames.pooled(graph(self.inputs(clip)), clip, width).astype(np.float16) for clip in batch]


def _mel_filters(count: int) -> np.ndarray:
    """(bins, count): triangles of equal area on Slaney's scale, which is linear up to 15 mels at 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, count + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(FFT, 1 / RATE)
    triangles = np.stack([np.interp(bins, edges[n : n + 3], (0, 1, 0)) for n in range(count)], 1)
    return triangles * 2 / (edges[2:] - edges[:-2])
