"""The `split` stage: every clip's role in every fold."""

from emofuse.extractors import registry
from emofuse.files import write_bytes
from emofuse.project import Project
from emofuse.settings import MODALITIES, Settings


def run(project: Project, settings: Settings) -> None:
    labels = (project.index / "labels.json").read_bytes()
    write_bytes(project.folds / "labels.json", labels)
    # Extraction sees the labels only if something is fitted to them. Otherwise relabelling just retrains.
    for modality in MODALITIES:
        fitted = any(spec.fitted != "no" for spec in registry.chosen(settings, modality))
        write_bytes(project.folds / "fitting" / f"{modality}.json", labels if fitted else b"[]\n")
