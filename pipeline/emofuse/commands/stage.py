"""The verbs that dvc.yaml calls."""

from argparse import Namespace
from importlib import import_module

from emofuse import ownership, settings
from emofuse.project import Project


def run(arguments: Namespace) -> None:
    project, verb = Project.find(), arguments.verb
    chosen = settings.load(project.params)
    ownership.protect(project, chosen)
    if verb in ("unimodal", "fusion", "mnn"):
        module, details = "train", [verb]
    elif verb == "prepare":
        from emofuse.prepare.preparation import KINDS

        module, details = verb, [modality for modality, kind in KINDS.items() if kind == arguments.part]
    else:
        module, details = verb, [arguments.part] if verb == "extract" else []
    import_module(f"emofuse.stages.{module}").run(project, chosen, *details)
