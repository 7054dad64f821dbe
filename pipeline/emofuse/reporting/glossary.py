"""What each row of the results is."""

from emofuse.evaluation.scores import Evaluation
from emofuse.settings import MODALITIES, Settings
from emofuse.settings.model import PLAIN

MAJORITY = {
    "classification": "the commonest class of the training clips",
    "regression": "the mean of the training clips",
    "multilabel": "the classes that most training clips have",
}
MEANINGS = {
    "fusion": "The saved model, which labels new clips. It blends network and late, as held-out clips favour.",
    "network": "The neural network by itself (attention: {attention}, fusion: {fusion}).",
    "late": "Late fusion: a weighted sum of each extractor's linear classifier or regression, with no network.",
    "mnn": "The Meaningful Neural Network, a baseline that gives each modality its own neurons in the first layers.",
    **{str(modality): f"The same method as fusion, on {modality} alone." for modality in MODALITIES},
    "bimodal": "A baseline on audio and text, concatenated.",
    "svm": "A baseline: a support vector machine on all features, concatenated (early fusion).",
    "majority": "The score to beat. It ignores the input, and always answers with {majority}.",
}


def modalities_of(name: str) -> tuple[str, ...]:
    """Those that a model reads, where they are in use."""
    name = name.removesuffix(PLAIN)
    return (name,) if name in MODALITIES else ("audio", "text") if name == "bimodal" else MODALITIES


def meaning(name: str, model: Evaluation, settings: Settings) -> str:
    if name.endswith(PLAIN):
        return f"The same model as {name.removesuffix(PLAIN)}, without adaptation to each {settings.adapt}."
    extractors = dict.fromkeys(own for fold in model.predictions.notes.get("weights", ()) for own in fold)
    words = {"attention": settings.attention, "fusion": settings.fusion, "majority": MAJORITY[model.labels.task.name]}
    return MEANINGS[name].format_map(words) + f" Extractors: {', '.join(extractors)}." * bool(extractors)
