"""Extractors against their libraries' own output."""

from dataclasses import replace
from pathlib import Path

import librosa
import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file
from skimage.data import astronaut

import media
import standins
from emofuse.errors import UserError
from emofuse.extractors import registry
from emofuse.extractors.audio.inception_resnet import InceptionResNet
from emofuse.extractors.base import Extractor, Parts
from emofuse.extractors.building import build
from emofuse.extractors.int8 import Int8Linear
from emofuse.extractors.locate import locate
from emofuse.hardware import Runtime
from emofuse.prepare import frames, waveforms
from emofuse.prepare.transcripts import Transcript
from emofuse.prepare.waveforms import Waveform
from emofuse.settings import Settings
from emofuse.settings.preparation import FrameSettings, WaveformSettings
from emofuse.weights import pins

TESTS = Path(__file__).parent
CPU = Runtime("cpu", "float32")
FACES = np.stack([frames.resize(astronaut()[20 * n : 250, 100:350], 224) for n in range(2)])


def sound(seconds=2.0, pitch=150):
    samples = media.voice(seconds, pitch)
    return Waveform(samples / samples.std(), 80000)


def parts(name, params=None, runtime=CPU):
    spec = registry.known(Settings().changed(params or {}))[name]
    return Parts(spec, runtime, locate(spec, TESTS, lambda path: "", pins(TESTS.parent).get(spec.model)).path)


def run(extractor, *clips):
    results = dict(extractor.run(list(clips)))
    return [results[position].astype(np.float32) for position in range(len(clips))]


def cosine(a, b):
    return float(a.ravel() @ b.ravel() / np.linalg.norm(a) / np.linalg.norm(b))


def test_none_of_our_helper_modules_is_taken_for_a_projects_extractor():
    assert registry.installed() == registry.BUILT_IN


def test_text_rows_are_the_librarys_hidden_states_whatever_the_batch(tiny):
    given = parts("xlmr", tiny)
    model, tokenizer = (
        transformers.AutoModel.from_pretrained(given.weights),
        transformers.AutoTokenizer.from_pretrained(given.weights),
    )
    texts = ["sad", "very sad", "happy glad joy today", "so very very very angry today"]
    for text, rows in zip(texts, run(build(given), *(Transcript(text, ()) for text in texts)), strict=True):
        states = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states
        np.testing.assert_allclose(rows, ((states[2] + states[3]) / 2)[0].detach(), atol=3e-3)


def test_whisper_is_the_stock_encoder_with_its_position_table_cut(tiny):
    given, clip = parts("whisper", tiny | {"extractors.whisper.layers": [2]}), sound(2)
    encoder = transformers.WhisperModel.from_pretrained(given.weights).encoder
    encoder.config.max_source_positions = 100
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:100])
    mels = transformers.WhisperFeatureExtractor(chunk_length=2)(
        0.1 * clip.samples, sampling_rate=16000, return_tensors="pt"
    )
    inside = []
    encoder.layers[1].fc2.register_forward_pre_hook(lambda _, inputs: inside.append(inputs[0]))
    output = encoder(mels.input_features, output_hidden_states=True).hidden_states[2]
    inner, outer = (state[0].detach().numpy().reshape(2, 50, -1) for state in (inside[0], output))
    np.testing.assert_allclose(run(build(given), clip)[0], np.c_[inner.mean(1), outer.mean(1), outer.std(1)], atol=2e-3)


def test_handcrafted_rows_hold_librosas_values():
    clip = sound(1)
    (row,) = run(build(parts("handcrafted")), clip)[0]
    options = {"y": clip.samples, "sr": 16000, "n_fft": 1024, "hop_length": 256}
    np.testing.assert_allclose(row[:13], librosa.feature.mfcc(n_mfcc=13, **options).mean(1), atol=1e-2)
    np.testing.assert_allclose(row[20:32], librosa.feature.chroma_stft(tuning=0, **options).mean(1), atol=1e-4)
    assert row[40] == pytest.approx(librosa.feature.spectral_centroid(**options)[0, 0], rel=1e-4)
    np.testing.assert_allclose(row[60:67], librosa.feature.spectral_contrast(**options).mean(1), atol=1e-2)
    assert len(row) == 80


@pytest.mark.parametrize("name", ["handcrafted", "spectrogram", "opensmile", "egemaps", "compare"])
def test_signal_features_are_finite_at_any_length(name):
    for rows in run(build(parts(name)), sound(0.05), sound(5)):
        assert len(rows) and rows.shape[1] == registry.BUILT_IN[name].width
        assert np.isfinite(rows).all()


@pytest.mark.parametrize(("name", "rows"), [("spectrogram", 7 * 64 + 13), ("whisper", 36), ("handcrafted", 36)])
def test_a_long_clip_is_heard_to_its_end(tiny, name, rows):
    extractor, whole = build(parts(name, tiny)), Waveform(sound(36).samples, 60 * 16000)
    other_end = replace(whole, samples=np.concatenate([whole.samples[:-16000], sound(1, 400).samples]))
    first, second = run(extractor, whole, other_end)
    assert len(first) == rows
    assert np.abs(first[-1] - second[-1]).max() > 10 * np.abs(first[0] - second[0]).max()


def test_a_window_of_a_long_spectrogram_is_the_papers_image_of_five_seconds():
    clip = sound(5)
    mels = librosa.feature.melspectrogram(y=clip.samples, sr=16000, hop_length=1250, n_fft=2500, n_mels=64)[:, :64]
    twice = Waveform(np.tile(clip.samples, 2), 60 * 16000)
    short, long = run(build(parts("spectrogram")), clip, twice)
    np.testing.assert_allclose(short, 1 + librosa.power_to_db(mels.T, ref=np.max) / 80, atol=1e-3)
    np.testing.assert_array_equal(long, np.vstack([short, short]))


def test_an_int8_layer_is_near_its_float_layer_and_ignores_its_batch_mates():
    torch.manual_seed(0)
    linear, spread = torch.nn.Linear(64, 32).requires_grad_(False), torch.tensor([50.0, *[1] * 63])
    layer, inputs = Int8Linear(linear, torch.randn(200, 64) * spread), torch.randn(9, 64) * spread
    assert (layer(inputs) - linear(inputs)).norm() < 0.02 * linear(inputs).norm()
    assert torch.equal(layer(inputs[:1]), layer(inputs)[:1])


def test_opensmile_hears_the_right_pitch_so_nothing_wrapped():
    extractor = build(parts("egemaps"))
    semitones = run(extractor, sound(2, 220))[0][
        0, extractor.smile.feature_names.index("F0semitoneFrom27.5Hz_sma3nz_amean")
    ]
    assert semitones == pytest.approx(36, abs=0.5)


def test_glove_is_read_from_its_zip(tmp_path):
    vectors = standins.glove(tmp_path / "glove.zip")
    extractor = build(parts("glove", {"extractors.glove.model": str(tmp_path / "glove.zip")}))
    known, unknown = run(extractor, Transcript("", ("sad", "zebra", "joy")), Transcript("", ("zebra",)))
    np.testing.assert_allclose(known, [vectors["sad"], vectors["joy"]], atol=2e-3)
    assert unknown.shape == (0, 300)


def test_a_checkpoint_that_lacks_weights_is_refused_and_not_filled_at_random(tmp_path):
    path = Path(standins.text(tmp_path)) / "model.safetensors"
    save_file(
        {name: weight.clone() for name, weight in load_file(path).items() if "layer.1." not in name}, tmp_path / "cut"
    )
    (tmp_path / "cut").replace(path)
    with pytest.raises(UserError, match="lacks 16 weights"):
        build(parts("mine", {"extractors.mine": {"like": "xlmr", "model": str(tmp_path)}}))


@pytest.mark.parametrize(("name", "kind"), [("banglabert1", "Bert"), ("banglabert2", "Electra")])
def test_the_bangla_encoders_load_as_their_architectures(tmp_path, name, kind):
    extractor = build(parts(name, {f"extractors.{name}.model": standins.text(tmp_path, kind)}))
    assert run(extractor, Transcript("very sad", ()))[0].shape == (4, 32)


def test_a_batch_shrinks_when_memory_runs_out():
    class Small(Extractor):
        def batch_size(self, shape):
            return 8

        def encode(self, batch):
            if len(batch) > 2:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return [np.full((1, 1), clip) for clip in batch]

    assert [rows.item() for rows in run(Small(parts("handcrafted")), *range(7))] == list(range(7))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["deepface", "facenet", "openface"])
def test_face_models_equal_deepfaces_own_answer(tmp_path, monkeypatch, name):
    monkeypatch.setenv("DEEPFACE_HOME", str(tmp_path))
    standins.deepface(tmp_path, name)
    extractor = build(parts(name))
    from deepface import DeepFace

    faces = np.stack([frames.resize(face, extractor.model.input_shape[0]) for face in FACES])
    (rows,) = run(extractor, faces)
    theirs = DeepFace.represent(faces[0, ..., ::-1].copy(), extractor.spec.model, detector_backend="skip")[0][
        "embedding"
    ]
    assert rows.shape == (2, extractor.spec.width)
    np.testing.assert_allclose(rows[0], theirs, atol=1e-4 * np.abs(theirs).max())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["yamnet", "vggish"])
def test_tfhub_models_get_sound_in_their_range(tmp_path, name):
    pytest.importorskip("tensorflow_hub", reason="needs the tfhub extra")
    width = registry.BUILT_IN[name].width
    extractor = build(parts(name, {f"extractors.{name}.model": standins.tfhub(tmp_path, width, name == "yamnet")}))
    assert [rows.shape for rows in run(extractor, sound(0.05), sound(3))] == [(1, width), (3, width)]


@pytest.mark.slow
def test_inception_resnet_equals_timm():
    model = InceptionResNet(load_file(parts("deepspectrum").weights / "model.safetensors"), "cpu", torch.float32)
    pixels = (
        np.asarray(Image.fromarray(astronaut()).resize((299, 299), Image.Resampling.BICUBIC), np.float32) / 127.5 - 1
    )
    features = model(torch.from_numpy(pixels).permute(2, 0, 1)[None])[0]
    measured = [features.mean().item(), features.std().item(), *features[:4].tolist()]
    assert measured == pytest.approx([0.42564, 0.31171, 0.8048, 0.2798, 0.5359, 0.2114], abs=3e-4)


@pytest.mark.slow
def test_deepspectrum_gives_a_row_for_each_window():
    clips = (Waveform(sound(seconds).samples, 60 * 16000) for seconds in (2, 11))
    assert [rows.shape for rows in run(build(parts("deepspectrum")), *clips)] == [(1, 1536), (3, 1536)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet50", "vit"])
def test_image_models_equal_the_librarys_pipeline(name):
    given = parts(name)
    processor = transformers.AutoImageProcessor.from_pretrained(given.weights, backend="pil")
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(given.weights)(
            **processor(list(FACES), do_resize=False, return_tensors="pt")
        )
    expected = output.pooler_output.flatten(1) if name == "resnet50" else output.last_hidden_state[:, 0]
    assert cosine(run(build(given), FACES)[0], expected.numpy()) > 0.99999


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dinov2", "vit", "whisper", "wav2vec2", "xlmr", "mbert"])
@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_the_fast_paths_stay_close_to_float32_on_real_clips(corpora, name, precision):
    exact = parts(name)
    rows = media.read_csv(corpora / "composite" / "manifest.csv")[:: 80 if exact.spec.modality == "video" else 30]
    prepare = {
        "video": lambda row: frames.unpack(
            frames.prepare(corpora / "composite" / row["video"], FrameSettings(), None, None)
        ),
        "audio": lambda row: waveforms.unpack(
            waveforms.prepare(corpora / "composite" / row["video"], WaveformSettings(), None, None)
        ),
        "text": lambda row: Transcript(row["text"], ()),
    }
    clips = [prepare[exact.spec.modality](row) for row in rows]
    slow, fast = (run(build(given), *clips) for given in (exact, replace(exact, runtime=Runtime("cpu", precision))))
    assert slow[0].shape[1] == exact.spec.width
    assert min(map(cosine, slow, fast, strict=False)) >= 0.99
