"""The `plan` stage: a file for each other stage, which changes when its params or its code do."""

from functools import reduce
from typing import NamedTuple

from emofuse.files import write_json
from emofuse.project import Project
from emofuse.provenance import code_version
from emofuse.settings import Settings


class Decided(NamedTuple):
    """What decides a stage besides the files that it reads. `code` counts with all that it uses."""

    code: tuple[str, ...]
    params: tuple[str, ...]
    without: tuple[str, ...] = ()  # code that it imports only for other modalities


TRAINING = ("seeds", "context", "network", "training", "task", "metric", "adapt", "reference_clips")
TRAINING_CODE = ("stages.train",)
NOT_VIDEO = ("prepare.waveforms", "prepare.transcripts", "prepare.speech", "extractors.audio", "extractors.text")
NOT_AUDIO = ("prepare.frames", "prepare.transcripts", "prepare.speech", "extractors.video", "extractors.text")
NOT_TEXT = ("prepare.frames", "extractors.video", "extractors.audio")
STAGES = {
    # It runs every time, and passes these on through the index and its setup files.
    "ingest": Decided((), ("data", "layout", "corpora", "task", "corpus", "splits", "extractors", "tuning")),
    "prepare-frames": Decided(("stages.prepare",), ("frames", "corpus.max_failed"), NOT_VIDEO),
    "prepare-waveforms": Decided(("stages.prepare",), ("waveforms", "corpus.max_failed"), NOT_AUDIO),
    "prepare-transcripts": Decided(("stages.prepare",), ("transcripts", "corpus.max_failed"), NOT_TEXT),
    "split": Decided(("stages.split",), ("splits", "task")),
    "extract-video": Decided(("stages.extract",), ("video", "precision"), NOT_VIDEO),
    "extract-audio": Decided(("stages.extract",), ("audio", "precision"), NOT_AUDIO),
    "extract-text": Decided(("stages.extract",), ("text", "precision"), NOT_TEXT),
    "unimodal": Decided(TRAINING_CODE, (*TRAINING, "baselines")),
    "fusion": Decided(TRAINING_CODE, (*TRAINING, "fusion", "attention")),
    "mnn": Decided(TRAINING_CODE, TRAINING),
    "report": Decided(("stages.report",), ("report", "data", "corpora", "task", "metric", "adapt", "reference_clips")),
}


def run(project: Project, settings: Settings) -> None:
    """Params are written with their defaults filled in, since DVC sees only those that params.yaml spells out."""
    values = settings.model_dump(mode="json")
    for name, (code, params, without) in STAGES.items():
        chosen = {param: reduce(dict.get, param.split("."), values) for param in params}  # type: ignore[arg-type]
        version = code_version(*code, without=without)
        write_json(project.features / "plan" / f"{name}.json", {"code": version, "params": chosen})
