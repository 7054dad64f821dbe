"""`emofuse extractors`."""

from argparse import Namespace

from emofuse import settings
from emofuse.extractors import registry
from emofuse.extractors.locate import availability
from emofuse.progress import say
from emofuse.project import Project
from emofuse.tabular import as_text


def run(arguments: Namespace) -> None:
    project = Project.find()
    specs = registry.known(settings.load(project.params) if project.params.exists() else settings.Settings()).values()
    rows = [
        [
            spec.modality,
            spec.name,
            spec.width or "its own",
            spec.file or spec.model or (spec.libraries[0] if spec.name in registry.BUILT_IN else "the project"),
            spec.licence,
            availability(spec, project.root),
        ]
        for modality in settings.MODALITIES
        for spec in specs
        if spec.modality == modality and spec.fitted != "labels"
    ]
    say(as_text(["modality", "name", "width", "source", "licence", "weights"], rows, left=6))
    say(
        f"\nAdd {registry.TUNED} to a text transformer's name to fine-tune it. A "
        "run that lacks weights says how to get them."
    )
