"""Another model gives what the library's own forward pass gives, or is refused with the reason."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

import standins
from emofuse.errors import UserError
from emofuse.extractors import building, registry, verification
from emofuse.extractors.base import Examples, implementation
from emofuse.extractors.building import build
from emofuse.extractors.text import encoders
from emofuse.extractors.text.passages import turns
from emofuse.hardware import Runtime
from emofuse.prepare.transcripts import Transcript
from emofuse.settings.extraction import TuningSettings
from test_extractors import FACES, parts, run, sound

MARKS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
WIDE = MARKS | {"initializer_range": 0.2}  # so that attending to the wrong tokens shows
TEXT_MODELS = {
    "MPNet": {"initializer_range": 0.2},
    "RoFormer": WIDE,
    "ConvBert": WIDE | {"embedding_size": 32},
    "ModernBert": WIDE | {"local_attention": 4, "cls_token_id": 2, "sep_token_id": 3},
    "GPT2": WIDE,
    "Qwen3": WIDE | {"num_key_value_heads": 2, "head_dim": 16},
    "RemBert": WIDE | {"input_embedding_size": 32, "output_embedding_size": 32},
    "DebertaV2": WIDE | {"relative_attention": True},
    "DistilBert": WIDE | {"hidden_dim": 64},
    "T5": {"d_kv": 16, "d_ff": 64},
}
TOWER = standins.SMALL | {"intermediate_size": 64}
PATCHES = TOWER | {"image_size": 56, "patch_size": 14}
TWO_TOWERS = {"vision_config": PATCHES, "text_config": TOWER | MARKS | {"vocab_size": 9}}
SOUND = TOWER | {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}


def another(like, folder, suffix="", **options):
    return parts("mine" + suffix, {"extractors.mine": {"like": like, "model": str(folder), **options}})


def saved(folder, model_class, processor, **config):
    torch.manual_seed(0)
    model = model_class(model_class.config_class(**config)).eval().requires_grad_(False)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model


@pytest.mark.parametrize("kind", TEXT_MODELS)
def test_a_text_model_equals_the_stock_one_below_its_top_layer(tmp_path, kind):
    standins.text(tmp_path, kind, **TEXT_MODELS[kind])
    stock = (transformers.T5EncoderModel if kind == "T5" else transformers.AutoModel).from_pretrained(tmp_path)
    stock.save_pretrained(tmp_path)  # for T5, a checkpoint with no decoder
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    texts = ["sad", "very very sad", "so very very very angry today happy"]
    extractor = build(another("xlmr", tmp_path, layers=[1, 2]))
    for text, rows in zip(texts, run(extractor, *(Transcript(text, ()) for text in texts)), strict=True):
        states = stock(torch.tensor([tokenizer.encode(text)]), output_hidden_states=True).hidden_states
        np.testing.assert_allclose(rows, ((states[1] + states[2]) / 2)[0].detach(), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("kind", ["MPNet", "RemBert", "ConvBert", "DebertaV2", "ModernBert"])
def test_no_later_turn_reaches_a_tuned_encoder_that_reads_the_past(tmp_path, kind):
    standins.text(tmp_path / "model", kind, **TEXT_MODELS[kind])
    given = replace(another("xlmr", tmp_path / "model", "_tuned"), fitted=tmp_path / "fitted")

    def dialogue(*texts):
        return turns([("", text) for text in texts], "past")

    clips = list(zip(dialogue("sad", "joy", "very sad"), "aba", strict=True))
    implementation(given.spec).fit(given, Examples(clips, clips, TuningSettings(epochs=1, context="past")))
    extractor = build(given)
    first, second = (run(extractor, *dialogue("sad", middle, "today")) for middle in ("joy", "rage rage tears"))
    np.testing.assert_array_equal(first[0], second[0])
    assert np.abs(first[2] - second[2]).max() > 0.01


def test_a_long_text_is_cut_to_the_models_own_positions(tmp_path):
    extractor = build(another("xlmr", standins.text(tmp_path, max_position_embeddings=77)))
    assert len(run(extractor, long := Transcript("sad " * 200, ()))[0]) == 76
    assert extractor.problem(long) == "cut to its first 76 tokens"


def image_features(model, pixels):
    return model.get_image_features(pixels).pooler_output


def pooler(model, pixels):
    return model(pixels).pooler_output


def unmasked(model, pixels):
    model.config.mask_ratio = 0.0
    return model(pixels).last_hidden_state[:, 0]


@pytest.mark.parametrize(
    ("kind", "processor", "config", "embed"),
    [
        ("CLIP", "CLIP", TWO_TOWERS, image_features),
        ("CLIPVision", "CLIP", PATCHES, pooler),
        ("Siglip", "Siglip", TWO_TOWERS, image_features),
        ("SiglipVision", "Siglip", PATCHES, pooler),
        ("Swin", "ViT", {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 2], "image_size": 56}, pooler),
        ("ConvNext", "ViT", {"hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2}, pooler),
        ("ViTMAE", "ViT", PATCHES, unmasked),
    ],
)
def test_an_image_model_gives_its_own_embedding(tmp_path, kind, processor, config, embed):
    size = {"height": 56, "width": 56}
    processor = getattr(transformers, f"{processor}ImageProcessorPil")(size=size, crop_size=size)
    stock = saved(tmp_path, getattr(transformers, f"{kind}Model"), processor, **config)
    faces = np.ascontiguousarray(FACES[:, ::4, ::4])
    expected = embed(stock, processor(list(faces), return_tensors="pt").pixel_values)
    np.testing.assert_allclose(run(build(another("vit", tmp_path)), faces)[0], expected, atol=3e-3)
    if kind != "ConvNext":
        grid = build(another("dinov2", tmp_path, side=56, grid=2, layers=[1]))
        np.testing.assert_array_equal(*run(grid, faces, faces))


def test_the_patch_grid_is_the_mean_of_mirrored_blocks_of_the_stock_models_patches(tmp_path):
    processor = transformers.ViTImageProcessorPil(do_resize=False)
    stock = saved(tmp_path, transformers.Dinov2WithRegistersModel, processor, **PATCHES)
    face = np.ascontiguousarray(FACES[:1, ::2, ::2])  # 8 by 8 patches
    states = stock(processor(list(face), return_tensors="pt").pixel_values, output_hidden_states=True).hidden_states
    layers = [states[layer][0, 5:].numpy() for layer in (1, 2)]
    standard = [(x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) for x in layers]
    patches = np.mean(standard, 0).reshape(8, 8, -1)
    cells = [
        patches[top : top + 2][:, columns].mean((0, 1))
        for top in (0, 2, 4, 6)
        for columns in ([0, 1, 6, 7], [2, 3, 4, 5])
    ]
    (rows,) = run(build(another("dinov2", tmp_path, side=112, grid=4, layers=[1, 2])), face)
    np.testing.assert_allclose(rows[0], np.concatenate(cells), atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "processor", "config"),
    [
        ("Wav2Vec2", "Wav2Vec2", SOUND),
        ("Hubert", "Wav2Vec2", SOUND | {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}),
        ("WavLM", "Wav2Vec2", SOUND),
        ("Wav2Vec2Bert", "SeamlessM4T", TOWER),
    ],
)
def test_a_speech_model_gives_each_seconds_mean_and_spread_of_the_stock_layers(tmp_path, kind, processor, config):
    processor, clip = getattr(transformers, f"{processor}FeatureExtractor")(), sound(2)
    stock = saved(tmp_path, getattr(transformers, f"{kind}Model"), processor, **config)
    states = stock(**processor(clip.samples, sampling_rate=16000, return_tensors="pt"), output_hidden_states=True)
    frames = np.hstack([states.hidden_states[layer][0] for layer in (1, 2)])
    expected = [np.hstack([second.mean(0), second.std(0)]) for second in (frames[:50], frames[50:])]
    np.testing.assert_allclose(run(build(another("wav2vec2", tmp_path, layers=[1, 2])), clip)[0], expected, atol=3e-3)


def test_a_whisper_classifier_gives_its_encoders_last_state(tmp_path):
    sizes = {"d_model": 32, "encoder_layers": 2, "encoder_attention_heads": 2, "decoder_attention_heads": 2}
    processor, clip = transformers.WhisperFeatureExtractor(chunk_length=1), sound(1)
    stock = saved(tmp_path, transformers.WhisperForAudioClassification, processor, **sizes, max_source_positions=50)
    frames = stock.encoder(**processor(0.1 * clip.samples, sampling_rate=16000, return_tensors="pt"))[0][0].numpy()
    (row,) = run(build(another("whisper", tmp_path, layers=[2])), clip)[0]
    np.testing.assert_allclose(row[-64:], np.hstack([frames.mean(0), frames.std(0)]), atol=3e-3)


def test_a_model_that_would_be_read_wrongly_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "takes_any_mask", lambda model: True)
    with pytest.raises(UserError, match="off what the model gives by itself"):
        build(another("xlmr", standins.text(tmp_path, "ConvBert", **TEXT_MODELS["ConvBert"])))


@pytest.mark.parametrize(
    ("like", "model", "message"),
    [
        ("wav2vec2", "whisper", "like: whisper"),
        ("whisper", "xlmr", "reads input_ids"),
        ("wav2vec2", "dinov2", "reads pixel_values"),
        ("xlmr", "dinov2", "reads pixel_values"),
        ("vit", "xlmr", "reads input_ids"),
    ],
)
def test_a_model_of_another_kind_is_refused_with_the_reason(tiny, like, model, message):
    with pytest.raises(UserError, match=message):
        build(another(like, tiny[f"extractors.{model}"]["model"]))


@pytest.mark.parametrize("kind", ["T5", "ModernBert", "GPT2"])
@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_other_models_run_in_the_fast_precisions(tmp_path, kind, precision):
    exact = another("xlmr", standins.text(tmp_path, kind, **TEXT_MODELS[kind]))
    runtimes = (exact.runtime, Runtime("cpu", precision))
    slow, fast = (run(build(replace(exact, runtime=r)), Transcript("very sad", ()))[0] for r in runtimes)
    assert np.linalg.norm(fast - slow) < 0.15 * np.linalg.norm(slow)


@pytest.mark.slow
@pytest.mark.parametrize("name", building.TESTED_REVISIONS)
def test_the_default_models_pass_the_check_that_runs_skip(name):
    given = parts(name)
    assert given.weights.name == building.TESTED_REVISIONS[name]
    assert verification.verified(given).spec == registry.BUILT_IN[name]


@pytest.mark.slow
def test_siglip2_gives_its_image_features():
    given = parts("siglip2")
    pixels = transformers.AutoImageProcessor.from_pretrained(given.weights, backend="pil")(
        [FACES[0]], return_tensors="pt"
    )
    expected = image_features(transformers.AutoModel.from_pretrained(given.weights), pixels.pixel_values).detach()
    np.testing.assert_allclose(run(build(given), FACES[:1])[0], expected, rtol=2e-3, atol=2e-3)
