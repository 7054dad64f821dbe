"""The ONNX Runtime graphs against the torch extractors, which are themselves held to transformers."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import standins
from emofuse import hardware
from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.extractors.base import Parts, construct
from emofuse.extractors.spec import GRAPHS, GraphModel
from emofuse.extractors.video.grid import cell_weights
from emofuse.hardware import Runtime
from emofuse.prepare.transcripts import Transcript
from emofuse.prepare.waveforms import Waveform
from test_extractors import CPU, FACES, cosine, parts, run, sound

INT8 = Runtime("cpu", "int8")
CLIPS = {
    "dinov2": [FACES, FACES[:1] // 16, 0 * FACES[:1], np.full_like(FACES[:1], 255)],
    "whisper": [sound(2), sound(0.05), sound(1.23, 300), Waveform(np.pad(sound(1).samples, 24_000), 80_000)],
    "xlmr": [
        Transcript(text, ()) for text in ("so very sad today", "very sad today joy", "a", "b", "😢", "joy " * 300)
    ],
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Stand-ins under the real checkpoints' names, with no norm, bias or scale left at a value that hides it."""
    root = tmp_path_factory.mktemp("graphs")
    made = {
        "dinov2": (standins.vision(root / "dinov2"), ""),
        "whisper": (standins.whisper(root / "whisper"), "model."),
        "xlmr": (standins.text(root / "xlmr", "XLMRoberta", pad_token_id=0), "roberta."),
    }
    for folder, prefix in made.values():
        tensors = load_file(path := Path(folder) / "model.safetensors")
        save_file({prefix + name: value + 0.1 * torch.randn_like(value) for name, value in tensors.items()}, root / "t")
        (root / "t").replace(path)
    return {name: Path(folder) for name, (folder, _) in made.items()}


def pair(monkeypatch, folders, name, exact_blocks, **changes):
    spec = replace(registry.BUILT_IN[name], **changes)
    monkeypatch.setitem(GRAPHS, (spec.code, spec.model), GraphModel(spec.graph.code, exact_blocks))
    return [construct(Parts(spec, runtime, folders[name])) for runtime in (CPU, INT8)]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("dinov2", {"layers": (0, 2), "side": 56, "grid": 2}),
        ("dinov2", {"layers": (3,), "side": 100, "grid": 3}),
        ("whisper", {"layers": (2, 0)}),
        ("whisper", {"layers": (1, 3)}),
        ("whisper", {"layers": None}),
        ("xlmr", {"layers": (0, 2, 3)}),
    ],
)
def test_a_graph_in_float32_is_the_torch_extractor(monkeypatch, folders, name, changes):
    stock, graph = pair(monkeypatch, folders, name, 3, **changes)
    for theirs, ours in zip(run(stock, *CLIPS[name]), run(graph, *CLIPS[name]), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3 * np.abs(theirs).max())


@pytest.mark.parametrize("name", CLIPS)
def test_int8_is_near_and_gives_the_same_bits_in_any_company(monkeypatch, folders, name):
    stock, graph = pair(monkeypatch, folders, name, 0, layers=(2,))
    together = run(graph, *CLIPS[name])
    assert 0.999 < min(map(cosine, run(stock, *CLIPS[name]), together, strict=False)) < 1
    again = pair(monkeypatch, folders, name, 0, layers=(2,))[1]
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(lambda clip: run(again, clip)[0], CLIPS[name])
    assert all(map(np.array_equal, together, alone, strict=False))


@pytest.mark.parametrize(("across", "grid"), [(8, 4), (7, 3), (2, 4)])
def test_the_grid_is_torchs_adaptive_pooling_folded(across, grid):
    image = torch.randn(1, across, across)
    cells = torch.nn.functional.adaptive_avg_pool2d(image, grid)
    folded = ((cells + cells.flip(2)) / 2)[..., : (grid + 1) // 2]
    np.testing.assert_allclose(cell_weights(across, grid) @ image.numpy().ravel(), folded.ravel(), atol=1e-6)


def test_a_layer_past_the_last_and_a_cut_checkpoint_are_refused(tmp_path, folders):
    spec = registry.BUILT_IN["dinov2"]
    with pytest.raises(UserError, match="has 3 layers, so `layers` can't hold 7"):
        construct(Parts(spec, INT8, folders["dinov2"]))
    (tmp_path / "config.json").write_text(json.dumps({}))
    (tmp_path / "model.safetensors").write_bytes((folders["dinov2"] / "model.safetensors").read_bytes()[:-100])
    with pytest.raises(UserError, match="Can't load the model"):
        construct(Parts(spec, INT8, tmp_path))


def test_only_measured_models_have_a_graph_and_a_gpu_keeps_half_precision(monkeypatch):
    whisper = registry.BUILT_IN["whisper"]
    assert whisper.graph
    assert not any(
        spec.graph
        for spec in (
            replace(whisper, model="mine"),
            replace(whisper, version_1=True),
            registry.tuned(registry.BUILT_IN["xlmr"]),
        )
    )
    monkeypatch.setattr(hardware, "device", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: True)
    assert hardware.detect("auto", has_graph=True) == Runtime("cuda", "bfloat16")


@pytest.mark.skipif(hardware._may_have_gpu(), reason="torch is asked whether it can use the GPU")
def test_the_default_path_imports_neither_torch_nor_transformers():
    script = (
        "import sys, emofuse.stages.extract, emofuse.prepare.waveforms, emofuse.hardware as hardware\n"
        "from emofuse.extractors import base, registry\n"
        "precision = hardware.detect('auto', has_graph=True).precision\n"
        f"[base.implementation(registry.BUILT_IN[name], precision) for name in {list(CLIPS)}]\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[1] / "pipeline")


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CLIPS, "roberta"])
def test_real_weights_keep_their_cosine_on_short_silent_and_dark_clips(name):
    given, clips = parts(name), CLIPS.get(name, CLIPS["xlmr"])
    stock, graph = (construct(replace(given, runtime=runtime)) for runtime in (CPU, INT8))
    assert min(map(cosine, run(stock, *clips), run(graph, *clips), strict=False)) >= 0.99
    if given.spec.modality == "text":
        text, tokenizer = "Oh no… we can't! আজ মন খারাপ 😢", transformers.AutoTokenizer.from_pretrained(given.weights)
        assert graph.tokens.ids(text) == tokenizer(text).input_ids
