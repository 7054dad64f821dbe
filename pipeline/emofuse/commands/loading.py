"""Loading the model for `predict` and `timeline`, once their arguments have been checked."""

import gc
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from emofuse.progress import starting_up
from emofuse.project import Project

if TYPE_CHECKING:
    from emofuse.inference.model import Model


def model(arguments: Namespace) -> Model:
    with starting_up():
        from emofuse.inference.model import Model

        loaded = Model(Path(arguments.model or Project.find().models), arguments.transcribe, arguments.answer_all)
        gc.freeze()  # or the next collection would go through all of torch
    return loaded
