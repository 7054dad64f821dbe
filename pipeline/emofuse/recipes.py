"""Named sets of params. Each lists only where it differs from the defaults."""

from typing import Any

# A recipe leaves alone what describes the user's corpus and weights.
KEPT = (
    "data",
    "layout",
    "task",
    "metric",
    "corpus",
    "corpora",
    "extractors",
    "report",
    "transcripts.transcribe",
    "transcripts.model",
    "transcripts.language",
)

AS_PUBLISHED = {
    "network.probes": False,
    "network.residual": False,
    "network.modality_dropout": 0,
    "network.width": 128,
    "training.epochs": 40,
    "training.patience": 5,
    "training.batch": 32,
    "training.learning_rate": 0.001,
}

DIALOGUE = {
    "text": ["roberta_large_tuned", "roberta", "ngrams"],
    "tuning.learning_rate": 4e-5,
    "tuning.frozen_layers": 12,
}

RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "avater": AS_PUBLISHED
    | {
        "video": ["deepface"],
        "audio": ["yamnet"],
        "text": ["banglabert2_tuned"],
        "baselines": ["svm"],
        "frames.zoom": 1,
        "waveforms.seconds": 5,
        "waveforms.gating": 1,
        "tuning.batch": 12,
        "tuning.learning_rate": 2e-5,
        "network.extractors": "best",
    },
    "mnn": AS_PUBLISHED
    | {
        "video": [],
        "audio": ["opensmile"],
        "text": ["glove"],
        "context": "past",
        "baselines": ["bimodal"],
        "waveforms.gating": 0,
        "transcripts.remove_stop_words": False,
        "network.word_encoder": "cnn",
        "network.sizes": "table1",
        "training.patience": 3,
        "training.learning_rate": 0.0003,
    },
    "meld": DIALOGUE | {"tuning.context": "both"},
    "meld_live": DIALOGUE | {"tuning.context": "past"},
    "speech": {"audio": ["whisper_large"]},
    "sentiment": {
        "task": "regression",
        "text": ["roberta_large_tuned"],
        "tuning.epochs": 6,
        "tuning.batch": 16,
        "tuning.learning_rate": 3e-5,
        "tuning.frozen_layers": 8,
    },
    "bangla": {
        "text": ["labse_tuned", "xlmr_large", "ngrams_large"],
        "tuning.epochs": 2,
        "tuning.batch": 24,
        "tuning.learning_rate": 1e-4,
        "tuning.frozen_layers": 6,
    },
}
