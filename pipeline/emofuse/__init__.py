"""Emotion recognition from video, audio and text. The names in `__all__` are the Python API.

In a project, importing this package gives the project's own copy of it, which is the one that DVC runs.
"""

import os
import stat
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from emofuse.api import Features, Model, Prediction, UserError, Utterance, extract, load_model, read_features

__all__ = ["Features", "Model", "Prediction", "UserError", "Utterance", "extract", "load_model", "read_features"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that a stage starts without it."""
    if name not in __all__:
        raise AttributeError(name)
    _switch_to_project_code()  # a notebook may have changed folder since its import
    return getattr(import_module("emofuse.api"), name)


def _project_code() -> Path | None:
    """The folder that holds the package to run. A worker process is told its parent's."""
    if chosen := os.environ.get("EMOFUSE_CODE"):
        return Path(chosen).resolve()
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    for folder in (here, *here.parents):
        if os.path.isfile(folder / "params.yaml") and os.path.isfile(folder / "pipeline" / "emofuse" / "__init__.py"):
            # Anyone can put files into a folder such as /tmp, which has the sticky bit.
            return None if folder.stat().st_mode & stat.S_ISVTX else (folder / "pipeline").resolve()
    return None


def _switch_to_project_code() -> None:
    """Python's import returns whatever is in `sys.modules` afterwards. Two copies are never mixed."""
    if any(name.startswith("emofuse.") for name in list(sys.modules)):
        return
    code = _project_code()
    if code and (code / "emofuse").resolve() != Path(sys.modules[__name__].__path__[0]).resolve():
        if not (code / "emofuse" / "__init__.py").is_file():
            raise ImportError(f"EMOFUSE_CODE is {code}, which holds no emofuse package.")
        sys.path.insert(0, str(code))
        del sys.modules[__name__]
        import_module(__name__)


# `emofuse init` copies the installed code into a project, so it must not run the project's.
if not (sys.argv[1:2] == ["init"] and Path(sys.argv[0]).stem in ("emofuse", "pipeline")):
    _switch_to_project_code()
