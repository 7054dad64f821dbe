"""Random weights in the real formats, loaded through the real libraries."""

import json
import os
import string
import zipfile

import numpy as np
import torch
import transformers

from media import WORDS

transformers.logging.disable_progress_bar()
SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
VOCABULARY = [*" ".join(WORDS.values()).split(), "very", "today"]


def vision(folder, kind="Dinov2"):
    torch.manual_seed(0)
    config = getattr(transformers, f"{kind}Config")(**SMALL, image_size=56, patch_size=14, intermediate_size=64)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return str(folder)


def whisper(folder):
    torch.manual_seed(0)
    sizes = {
        "d_model": 32,
        "encoder_layers": 3,
        "decoder_layers": 1,
        "encoder_attention_heads": 2,
        "decoder_attention_heads": 2,
    }
    transformers.WhisperModel(
        transformers.WhisperConfig(**sizes, encoder_ffn_dim=64, decoder_ffn_dim=64)
    ).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return str(folder)


def text(folder, kind="Bert", seed=0, **changes):
    torch.manual_seed(seed)
    letters = string.ascii_lowercase + string.digits + ":"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *VOCABULARY, *letters, *(f"##{c}" for c in letters)]
    config = getattr(transformers, f"{kind}Config")(**SMALL, vocab_size=len(tokens), intermediate_size=64, **changes)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    return str(folder)


def tiny_params(folder):
    return {
        "extractors.dinov2": {"model": vision(folder / "vision"), "layers": [2], "side": 56, "grid": 2},
        "extractors.whisper": {"model": whisper(folder / "whisper"), "layers": [0, 3]},
        "extractors.xlmr": {"model": text(folder / "text"), "layers": [2, 3]},
        "frames.size": 56,
        "seeds": 2,
        "splits.folds": 2,
        "training.epochs": 2,
    }


def deepface(home, *names):
    os.environ["DEEPFACE_BACKEND_ENGINE"] = "pytorch"
    from deepface.models.facial_recognition.pytorch import Facenet, FbDeepFace, OpenFace

    networks = {
        "deepface": (FbDeepFace.DeepFaceNet, "VGGFace2_DeepFace_weights_val-0.9034.pth"),
        "facenet": (Facenet.InceptionResNetV1, "facenet_weights.pth"),
        "openface": (OpenFace.OpenFaceNet, "openface_weights.pth"),
    }
    (home / ".deepface" / "weights").mkdir(parents=True, exist_ok=True)
    for name in names:
        torch.manual_seed(0)
        network = networks[name][0]()
        for weight in network.parameters():
            if weight.ndim > 1:
                torch.nn.init.normal_(weight, std=min((1.5 / weight[0].numel()) ** 0.5 * 1, 0.2))
        torch.save(network.state_dict(), home / ".deepface" / "weights" / networks[name][1])


def tfhub(folder, width, three_outputs):
    """A SavedModel with the documented signature: a row per 0.96 s, from mono float32 in [-1, 1]."""
    import tensorflow as tf

    class Model(tf.Module):
        @tf.function(input_signature=[tf.TensorSpec([None], tf.float32)])
        def __call__(self, waveform):
            tf.debugging.assert_less_equal(tf.abs(waveform), 1.0)
            windows = tf.signal.frame(waveform, 15600, 15360)
            rows = tf.abs(tf.signal.rfft(windows))[:, :width]
            return (rows[:, :521], rows, windows[:, :64]) if three_outputs else rows

    tf.saved_model.save(Model(), str(folder))
    return str(folder)


def glove(path):
    vectors = dict(zip(VOCABULARY, np.random.default_rng(0).normal(size=(len(VOCABULARY), 300)).round(4), strict=True))
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "glove.42B.300d.txt", "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in vectors.items())
        )
    return vectors
