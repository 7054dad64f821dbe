"""Made the files beside it. It runs only with the release that they stand for: PYTHONPATH=THAT_CHECKOUT/pipeline.

The corpus is the synthetic demo, and the weights are random stand-ins. The files must never be made again
with later code, which is what they test.
"""

import json
import shutil
import string
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

import emofuse
from emofuse.corpus import demo
from emofuse.project import Project
from emofuse.provenance import PACKAGE
from emofuse.settings import MODALITIES, Settings
from emofuse.stages import extract, ingest, prepare, train

HERE = Path(__file__).parent.resolve()
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
SHARED = {
    "extractors.dinov2": {"model": "weights/vision", "layers": [2], "side": 42, "grid": 2},
    "extractors.whisper": {"model": "weights/whisper", "layers": [0, 2]},
    "extractors.xlmr": {"model": "weights/text", "layers": [1, 2]},
    "precision": "float32",
    "frames.size": 56,
    "splits.folds": 2,
    "network.width": 8,
    "training.learning_rate": 0.01,
}
MODELS = {
    "default": {"seeds": 2},
    "no_probes": {
        "seeds": 1,
        "text": ["xlmr_tuned"],
        "tuning.frozen_layers": 1,
        "fusion": "hadamard",
        "attention": "forward",
        "context": "past",
        "network.probes": False,
        "network.residual": False,
    },
}


def make_weights(folder):
    torch.manual_seed(0)
    vision = transformers.Dinov2Config(**SMALL, image_size=42, patch_size=7, mlp_ratio=1)
    sizes = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 0, "encoder_attention_heads": 2}
    marks = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 0)
    whisper = transformers.WhisperConfig(
        **sizes, **marks, encoder_ffn_dim=16, vocab_size=2, max_source_positions=300, max_target_positions=2
    )
    letters = string.ascii_lowercase
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    text = transformers.BertConfig(**SMALL, vocab_size=len(tokens), intermediate_size=16)
    for name, config in (("vision", vision), ("whisper", whisper), ("text", text)):
        transformers.AutoModel.from_config(config).half().save_pretrained(folder / name)
    (folder / "vision" / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    )
    transformers.WhisperFeatureExtractor().save_pretrained(folder / "whisper")
    transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder / "text")


def make_clips(folder):
    """The second runs past the 5 s that these models hear, and changes its emotion there."""
    for name, emotions in (("short", ["joy"]), ("long", ["anger"] * 4 + ["sadness"])):
        random, styles = np.random.default_rng(0), [demo.STYLES[emotion] for emotion in emotions]
        frames = [demo._draw(style, 3, random) for style in styles]
        sound = np.concatenate([demo._hum(style, 3, random) for style in styles])
        demo._encode(folder / f"{name}.mkv", frames, sound // 256 * 256)


def main():
    make_weights(HERE / "weights")
    make_clips(HERE / "clips")
    shutil.copyfile(PACKAGE.parents[1] / "params.yaml", HERE / "params.yaml")
    given = [
        {"file": "clips/short.mkv", "text": "I am so happy about this news.", "speaker": "a"},
        {"file": "clips/long.mkv", "text": "I am furious about the letter.", "speaker": "b"},
        {"file": "clips/long.mkv", "start": 4.8, "end": 6.0, "speaker": "a"},
        {"text": "I am terrified of that call.", "speaker": "b"},
    ]
    utterances = [emofuse.Utterance(**u | ({"file": HERE / u["file"]} if "file" in u else {})) for u in given]
    answers = {}
    for name, params in MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            project, settings = Project(Path(folder), Path(folder)), Settings().changed(SHARED | params)
            (project.root / "weights").symlink_to(HERE / "weights")
            ingest.run(project, settings)
            for modality in MODALITIES:
                prepare.run(project, settings, modality)
                extract.run(project, settings, modality)
            for stage in ("unimodal", "fusion", "mnn") if name == "default" else ("fusion",):
                train.run(project, settings, stage)
            shutil.copytree(project.models, HERE / name, ignore=shutil.ignore_patterns("results"))
            if name == "default":
                shutil.copyfile(project.features / "audio" / "whisper.h5", HERE / "whisper.h5")
                shutil.copyfile(ingest.corpus_folder(project, settings) / "manifest.csv", HERE / "manifest.csv")
    for name in ("default/fusion", "default/mnn", "no_probes/fusion"):
        predictions = emofuse.load_model(HERE / name).predict_many(utterances, dialogue=True)
        answers[name] = [{"probabilities": p.probabilities, "modalities": p.modalities} for p in predictions]
    features = emofuse.read_features(HERE / "whisper.h5")
    sums = {id: round(float(features[id].sum()), 4) for id in features.ids}
    expected = {"utterances": given, "answers": answers, "feature_sums": sums}
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
