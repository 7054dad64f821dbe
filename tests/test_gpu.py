"""Extraction, tuning and training on CUDA, with random weights of the real sizes."""

import json

import numpy as np
import pytest
import torch
import transformers

import media
from emofuse.extractors import registry
from emofuse.extractors.base import Parts
from emofuse.extractors.building import build
from emofuse.extractors.samples import sample
from emofuse.hardware import Runtime, detect
from projects import Workshop, cross_validate, feature_corpus, labelled_clips, score, signal

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CONFIGS = {
    "dinov2": lambda: transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518),
    "resnet50": lambda: transformers.ResNetConfig(),
    "vit": lambda: transformers.ViTConfig(),
    "whisper": lambda: transformers.WhisperConfig(
        d_model=512, encoder_layers=6, encoder_attention_heads=8, decoder_attention_heads=8
    ),
    "wav2vec2": lambda: transformers.Wav2Vec2Config(),
}


def extractors(folder, name):
    transformers.AutoModel.from_config(CONFIGS[name]()).save_pretrained(folder)
    if name == "whisper":
        transformers.WhisperFeatureExtractor().save_pretrained(folder)
    else:
        (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return [
        build(Parts(registry.BUILT_IN[name], runtime, folder))
        for runtime in (Runtime("cpu", "float32"), detect("auto"))
    ]


@pytest.mark.parametrize("name", CONFIGS)
def test_half_precision_on_the_gpu_agrees_with_the_cpu(tmp_path, name):
    cpu, gpu = extractors(tmp_path, name)
    assert gpu.runtime.device == "cuda" and "16" in gpu.runtime.precision
    ((_, exact),) = cpu.run([sample(cpu.spec)])
    for _, rows in gpu.run([sample(cpu.spec)] * 40):
        assert np.corrcoef(rows.ravel().astype(float), exact.ravel().astype(float))[0, 1] > 0.99


def test_batches_shrink_when_the_gpu_is_nearly_full(tmp_path):
    _, gpu = extractors(tmp_path, "vit")
    clips = [np.repeat(sample(gpu.spec), 5, 0)] * 32
    list(gpu.run(clips[:1]))
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2e8) / torch.cuda.mem_get_info()[1])
    try:
        assert len(list(gpu.run(clips))) == 32
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


def test_tuning_and_text_extraction(tmp_path, tiny):
    rows = [
        {"text": f"{words} {n}", "label": label, "dialogue": n}
        for n in range(30)
        for label, words in media.WORDS.items()
    ]
    media.write_manifest(tmp_path / "corpus", rows)
    tuning = {"epochs": 10, "batch": 8, "learning_rate": 0.002, "context": "past"}
    shop = Workshop(
        tmp_path, tiny | {"data": "corpus", "text": ["xlmr_tuned", "xlmr"], "tuning": tuning, "context": "both"}
    )
    assert shop.everything()["text"]["accuracy"] > 0.9
    assert "16" in shop.features("xlmr_tuned").made_by["extractor"]["precision"]


@pytest.mark.parametrize("stage", ["fusion", "mnn"])
def test_training_learns_and_repeats_itself(tmp_path, stage):
    clips = labelled_clips(180)
    corpus = feature_corpus(
        tmp_path, clips, {(m, m): signal(clips, 2, n) for n, m in enumerate(("video", "audio", "text"))}
    )
    params = {"context": "both", "training.epochs": 30}
    first, second = (cross_validate(corpus, stage, **params)[0]["network"] for _ in range(2))
    assert score(corpus, first) > 0.9
    assert np.array_equal(first.values, second.values)
