"""Scores and times every extractor whose weights can be had, alone and then all together."""

import argparse
import json
import tempfile
from pathlib import Path

from common import new_project, read_csv, run, set_params, show
from emofuse.extractors.registry import BUILT_IN
from emofuse.settings import MODALITIES
from emofuse.tabular import as_markdown, percent

UNREACHABLE = "deepface facenet openface yamnet vggish glove banglabert1 banglabert2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder in the manifest layout, with video and text")
    parser.add_argument("--skip", default=UNREACHABLE, help="extractors to leave out, with spaces between")
    arguments = parser.parse_args()
    specs = [spec for spec in BUILT_IN.values() if spec.name not in arguments.skip.split()]
    with tempfile.TemporaryDirectory() as temporary:
        project = new_project(Path(temporary) / "project", {"data": str(arguments.corpus.resolve()), "seeds": 1})
        run(project, "dvc", "repro", "prepare")
        rows, clips = [], len(read_csv(arguments.corpus / "manifest.csv"))
        for spec in specs:
            set_params(project, {modality: [] for modality in MODALITIES} | {spec.modality: [spec.name]})
            run(project, "dvc", "repro", "prepare")
            seconds = run(project, "python", "pipeline", "extract", spec.modality).core_seconds
            run(project, "dvc", "exp", "run")
            scores = next(row for row in read_csv(project / "reports" / "scores.csv") if row["model"] == spec.modality)
            score, low, high = (percent(float(scores[column])) for column in ("weighted_f1", "low", "high"))
            rows.append([spec.name, score, f"{low} to {high}", f"{clips / seconds:.1f}"])
            show(spec.name, "  ".join(rows[-1][1:]))
        print(as_markdown(["extractor", "weighted F1", "95% interval", "clips a core-second"], rows))

        lists = {
            modality: ",".join(spec.name for spec in specs if spec.modality == modality) for modality in MODALITIES
        }
        run(
            project,
            "dvc",
            "exp",
            "run",
            *(word for modality, names in lists.items() for word in ("-S", f"{modality}=[{names}]")),
        )
        for model, scores in json.loads((project / "reports" / "metrics.json").read_text()).items():
            show(f"all together: {model}", percent(scores["weighted_f1"]))


if __name__ == "__main__":
    main()
