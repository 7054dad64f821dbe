"""Where a run reads and writes."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Project:
    """`workspace` takes the outputs. `root` is the real project, even in a queued experiment or an ablation."""

    workspace: Path
    root: Path

    @classmethod
    def find(cls) -> Project:
        here = Path.cwd()
        workspace = next((folder for folder in (here, *here.parents) if (folder / "params.yaml").exists()), here)
        return cls(workspace, Path(os.environ.get("DVC_ROOT", workspace)))

    def resolve(self, path: str) -> Path:
        return (self.root / Path(path).expanduser()).resolve()

    @property
    def params(self) -> Path:
        return self.workspace / "params.yaml"

    @property
    def store(self) -> Path:
        return self.resolve(os.environ.get("EMOFUSE_STORE") or ".emofuse")

    @property
    def features(self) -> Path:
        return self.workspace / "features"

    @property
    def index(self) -> Path:
        return self.features / "index"

    @property
    def folds(self) -> Path:
        return self.features / "folds"

    @property
    def models(self) -> Path:
        return self.workspace / "models"

    @property
    def reports(self) -> Path:
        return self.workspace / "reports"
