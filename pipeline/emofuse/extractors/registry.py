"""The built-in extractors, the project's own, and those that params.yaml defines."""

import os
from dataclasses import replace
from functools import cache
from typing import Any

from emofuse.errors import UserError, suggest
from emofuse.extractors.discovery import own_extractors
from emofuse.extractors.spec import Spec
from emofuse.settings import MODALITIES, Modality, Settings
from emofuse.settings.extraction import ExtractorOptions

TUNED = "_tuned"
APACHE, MIT, OURS = "Apache-2.0", "MIT", "no weights"
HALF = ("bfloat16", "float16")
TORCH = ("torch", "transformers")
CONVOLUTIONAL: dict[str, Any] = {"origin": "hub", "libraries": TORCH, "precisions": HALF}
TRANSFORMER: dict[str, Any] = CONVOLUTIONAL | {"precisions": (*HALF, "int8")}
TEXT: dict[str, Any] = TRANSFORMER | {"libraries": (*TORCH, "tokenizers"), "layers": (7, 8, 9)}
LARGE_TEXT: dict[str, Any] = TEXT | {"layers": (14, 16, 18)}
FACE: dict[str, Any] = {"origin": "deepface", "libraries": ("torch", "deepface")}
TFHUB: dict[str, Any] = {"origin": "tfhub", "libraries": ("tensorflow",)}
SMILE: dict[str, Any] = {"licence": "non-commercial, with its features", "libraries": ("opensmile",)}
WORDS: dict[str, Any] = {"libraries": ("gensim",), "encoder": "words"}
NGRAMS: dict[str, Any] = {"libraries": ("scikit-learn",), "fitted": "text"}

BUILT_IN = {
    spec.name: spec
    for spec in (
        Spec(
            "dinov2",
            "video",
            "encoders:PatchGrid",
            3072,
            APACHE,
            model="facebook/dinov2-small",
            layers=(5, 6, 7),
            side=168,
            grid=4,
            **TRANSFORMER,
        ),
        Spec(
            "resnet50", "video", "encoders:Pooled", 2048, APACHE, model="microsoft/resnet-50", side=224, **CONVOLUTIONAL
        ),
        Spec(
            "vit", "video", "encoders:Pooled", 768, APACHE, model="google/vit-base-patch16-224", side=224, **TRANSFORMER
        ),
        Spec(
            "siglip2",
            "video",
            "encoders:Pooled",
            768,
            APACHE,
            model="google/siglip2-base-patch16-224",
            side=224,
            **TRANSFORMER,
        ),
        Spec("deepface", "video", "faces:FaceModel", 4096, "its source's terms", model="DeepFace", **FACE),
        Spec("facenet", "video", "faces:FaceModel", 128, "its source's terms", model="Facenet", **FACE),
        Spec("openface", "video", "faces:FaceModel", 128, "its source's terms", model="OpenFace", **FACE),
        Spec(
            "whisper",
            "audio",
            "whisper:Whisper",
            9216,
            APACHE,
            model="openai/whisper-base",
            layers=(1, 2, 3, 4),
            **TRANSFORMER,
        ),
        Spec(
            "whisper_large",
            "audio",
            "whisper:Whisper",
            23040,
            MIT,
            model="openai/whisper-large-v3-turbo",
            layers=(10, 14, 18, 22),
            **TRANSFORMER,
        ),
        Spec(
            "wav2vec2",
            "audio",
            "wav2vec2:Wav2Vec2",
            4608,
            APACHE,
            model="facebook/wav2vec2-base-960h",
            layers=(2, 4, 6),
            **TRANSFORMER,
        ),
        Spec("handcrafted", "audio", "handcrafted:Handcrafted", 80, OURS, libraries=("librosa",), encoder="ann"),
        Spec(
            "spectrogram",
            "audio",
            "spectrogram:Spectrogram",
            64,
            OURS,
            libraries=("librosa",),
            encoder="image",
            side=64,
        ),
        Spec(
            "deepspectrum",
            "audio",
            "deepspectrum:DeepSpectrum",
            1536,
            APACHE,
            "hub",
            "timm/inception_resnet_v2.tf_in1k",
            ("torch", "librosa", "matplotlib"),
            HALF,
        ),
        Spec("yamnet", "audio", "tfhub:Yamnet", 1024, APACHE, model="weights/yamnet", **TFHUB),
        Spec("vggish", "audio", "tfhub:Vggish", 128, APACHE, model="weights/vggish", **TFHUB),
        Spec("opensmile", "audio", "smile:MnnSet", 49, **SMILE),
        Spec("egemaps", "audio", "smile:Egemaps", 88, **SMILE),
        Spec("compare", "audio", "smile:Compare", 6373, **SMILE),
        Spec("xlmr", "text", "encoders:Encoder", 768, MIT, model="FacebookAI/xlm-roberta-base", **TEXT),
        Spec("xlmr_large", "text", "encoders:Encoder", 1024, MIT, model="FacebookAI/xlm-roberta-large", **LARGE_TEXT),
        Spec("roberta", "text", "encoders:Encoder", 768, MIT, model="FacebookAI/roberta-base", **TEXT),
        Spec("roberta_large", "text", "encoders:Encoder", 1024, MIT, model="FacebookAI/roberta-large", **LARGE_TEXT),
        Spec(
            "mbert", "text", "encoders:Encoder", 768, APACHE, model="google-bert/bert-base-multilingual-cased", **TEXT
        ),
        Spec("labse", "text", "encoders:Encoder", 768, APACHE, model="sentence-transformers/LaBSE", **TEXT),
        Spec("banglabert1", "text", "encoders:Encoder", 768, MIT, model="sagorsarker/bangla-bert-base", **TEXT),
        Spec("banglabert2", "text", "encoders:Encoder", 768, "CC BY-NC-SA 4.0", model="csebuetnlp/banglabert", **TEXT),
        Spec("word2vec", "text", "word_vectors:Word2Vec", 100, OURS, fitted="text", **WORDS),
        Spec("fasttext", "text", "word_vectors:FastText", 100, OURS, fitted="text", **WORDS),
        Spec("glove", "text", "word_vectors:Glove", 300, "PDDL-1.0", "glove", "weights/glove.42B.300d.zip", **WORDS),
        Spec("ngrams", "text", "ngrams:Ngrams", 4096, OURS, **NGRAMS),
        Spec("ngrams_large", "text", "ngrams:Ngrams", 16384, OURS, **NGRAMS),
    )
}


@cache
def installed() -> dict[str, Spec]:
    """The built-in extractors, and those that the project has added as files."""
    own = own_extractors({spec.module for spec in (*BUILT_IN.values(), tuned(BUILT_IN["xlmr"]))})
    if taken := sorted(own.keys() & BUILT_IN.keys()):
        raise UserError(f"'{taken[0]}' is a built-in extractor. Give extractors/*/{taken[0]}.py another name.")
    return BUILT_IN | own


def known(settings: Settings) -> dict[str, Spec]:
    """Every extractor that params.yaml may name. Each text encoder also has a fine-tuned form, NAME_tuned."""
    specs = dict(installed())
    for name, options in settings.extractors.items():
        specs[name] = _from_file(name, options, settings.data) if options.file else _derived(name, options)
    encoders = [spec for spec in specs.values() if (spec.modality, spec.code) == ("text", "encoders:Encoder")]
    return specs | {spec.name: spec for spec in map(tuned, encoders)}


def tuned(spec: Spec) -> Spec:
    return replace(
        spec, name=spec.name + TUNED, like=spec.like or spec.name, code="tuning:Tuned", fitted="labels", layers=None
    )


def untuned(spec: Spec) -> Spec:
    """The encoder that a fine-tuned extractor starts from."""
    return replace(spec, code="encoders:Encoder", fitted="no")


def _derived(name: str, options: ExtractorOptions) -> Spec:
    place, base = f"params.yaml: extractors.{name}", installed().get(options.like or name)
    if base is None and options.like:
        raise UserError(f"{place}.like can't be '{options.like}'. {suggest(options.like, installed())}")
    if base is None:
        raise UserError(f"{place} is not built in, so it needs `like` or `file`. {suggest(name, installed())}")
    if options.modality not in (None, base.modality):
        raise UserError(f"{place}.modality can't be '{options.modality}': {base.name} reads {base.modality}.")
    changes = options.model_dump(exclude={"like", "modality"}, exclude_defaults=True)
    for option in changes:
        if not getattr(base, option) and (option, base.code) != ("layers", "encoders:Pooled"):
            raise UserError(f"{place}.{option} means nothing to {base.name}. Remove it.")
    if options.model not in (None, base.model):
        # Another model has its own depth, so its layers are the user's choice, or else its last.
        changes = {"licence": "see its source", "width": 0, "layers": None} | changes
        if base.code == "encoders:Pooled":  # its embedding is best at the size that it was trained on
            changes = {"side": None} | changes
    return replace(base, name=name, like=base.name, **changes)


def _from_file(name: str, options: ExtractorOptions, data: str) -> Spec:
    place, file = f"params.yaml: extractors.{name}", str(options.file)
    if options.modality is None:
        raise UserError(f"{place} has a `file`, so it needs a `modality`: video, audio or text.")
    for option in options.model_dump(exclude={"modality", "file", "columns"}, exclude_defaults=True):
        raise UserError(f"{place}.{option} means nothing to features from a file. Remove it.")
    path = os.path.join(data, os.path.expanduser(file))
    return Spec(name, options.modality, "", 0, "its source's terms", "file", path, file=file, columns=options.columns)


def chosen(settings: Settings, modality: Modality) -> list[Spec]:
    specs = {name: spec for name, spec in known(settings).items() if spec.modality == modality}
    for name in settings.names(modality):
        if name not in specs:
            raise UserError(f"params.yaml: '{name}' is not an extractor for {modality}. {suggest(name, specs)}")
    return [specs[name] for name in settings.names(modality)]


def all_chosen(settings: Settings) -> list[Spec]:
    return [spec for modality in MODALITIES for spec in chosen(settings, modality)]
