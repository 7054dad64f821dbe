"""The size of the report's page, and how long it takes to write, load and search, on a large corpus with video.

    python benchmarks/report.py CORPUS [--clips 14000] [--work DIR]

CORPUS has a manifest.csv with video, text, label and speaker. Its rows are repeated, and every clip is scored.
Faces and transcripts are thus real. The features of sound and text are synthetic, so the scores mean nothing.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from common import new_project, read_csv, run, show, write_manifest

LOADS = 3
SEARCH = """(words) => {
    const [field, start] = [document.querySelector("[name=search]"), performance.now()];
    field.value = words;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    return (performance.now() - start) / 1000;
}"""


def large_corpus(source: Path, folder: Path, count: int) -> dict[str, object]:
    """Returns the params that read it."""
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    given, random = read_csv(source / "manifest.csv"), np.random.default_rng(0)
    rows = [given[number % len(given)] | {"id": f"{number:06}"} for number in range(count)]
    write_manifest(folder, rows)
    classes = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    params: dict[str, object] = {"data": str(folder), "seeds": 1, "splits.folds": 2, "training.epochs": 2}
    for modality in ("audio", "text"):
        features = random.normal(size=(count, 3, 16)) + 0.5 * np.eye(16)[classes % 16, None]
        np.savez(folder / f"{modality}.npz", ids=[row["id"] for row in rows], features=features)
        name = f"synthetic_{modality}"
        params |= {modality: [name], f"extractors.{name}": {"modality": modality, "file": f"{modality}.npz"}}
    return params


def browse(page: Path, text: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        loads, searches = [], []
        for _ in range(LOADS):
            tab = browser.new_page()
            session = tab.context.new_cdp_session(tab)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            tab.goto(page.as_uri())
            drawn = tab.evaluate("new Promise((done) => requestAnimationFrame(() => done(performance.now() / 1000)))")
            metrics = {own["name"]: own["value"] for own in session.send("Performance.getMetrics")["metrics"]}
            loads.append((drawn, metrics["ProcessTime"]))
            searches.append([tab.evaluate(SEARCH, words) for words in (text[:3], text)])
            count, faces = tab.inner_text("#count b"), tab.inner_text("#faces")
            tab.close()
    show("  loading, until the list is drawn", "{:.2f} s, {:.2f} CPU seconds".format(*np.median(loads, 0)))
    show("  the first search, and the next", "{:.2f} s, {:.2f} s".format(*np.median(searches, 0)))
    show("  which finds", f"{count}. {faces}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--clips", type=int, default=14_000)
    parser.add_argument("--work", type=Path, help="a folder that is kept, so that the next run trains nothing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).resolve()
        project = work / "project"
        if not project.exists():
            new_project(project, large_corpus(arguments.corpus, work / "corpus", arguments.clips))
        run(project, "dvc", "repro")
        stage, page = run(project, "python", "pipeline", "report"), project / "reports" / "index.html"
        show(f"the report of {arguments.clips:,} clips", f"{stage.core_seconds:.1f} CPU seconds to write")
        show("  its page", f"{page.stat().st_size / 1e6:.1f} MB")
        browse(page, read_csv(arguments.corpus / "manifest.csv")[0]["text"])


if __name__ == "__main__":
    main()
