"""Emotion recognition from video, audio and text. The names in `__all__` are the Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emofuse.api import Features, Model, Prediction, UserError, Utterance, extract, load_model, read_features

__all__ = ["Features", "Model", "Prediction", "UserError", "Utterance", "extract", "load_model", "read_features"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that a stage starts without it."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("emofuse.api"), name)
