"""The modalities of a clip that are unlike what a model was trained on."""

import numpy as np

from emofuse.inference.reader import Reading
from emofuse.inference.saved import sources_of
from emofuse.models import novelty
from emofuse.models.estimator import Estimator
from emofuse.prepare.transcripts import normalise, tokenise


def find(estimator: Estimator, readings: list[Reading]) -> list[dict[str, str]]:
    """For each clip, a line about each such modality."""
    found: list[dict[str, str]] = [{} for _ in readings]
    sources, lacks = sources_of(estimator, [reading.features for reading in readings]), list(map(_lacks, readings))
    for name, modality, *_ in estimator.config.inputs:
        suspect = np.array([modality in own for own in lacks])
        for clip in np.flatnonzero(novelty.unfamiliar(estimator.probes[name], sources[name], suspect)):
            has = f" has no {lacks[clip][modality]} and" if suspect[clip] else ""
            found[clip][modality] = f"the {modality}{has} is unlike that of the training clips"
    return found


def _lacks(reading: Reading) -> dict[str, str]:
    """What each modality lacks of the thing that shows emotion in it."""
    lacking = {
        ("video", "face"): reading.notes.get("video", {}).get("faces") == 0,
        ("audio", "voice"): reading.notes.get("audio", {}).get("no_voice"),
        ("text", "word"): reading.transcript and not tokenise(normalise(reading.transcript), remove_stop_words=False),
    }
    return dict(pair for pair, lacks in lacking.items() if lacks)
