"""Each neural extractor on one core, start-up aside, against its stock model: speed by cause, and fidelity."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from baseline import Plain
from common import read_csv
from emofuse.corpus.clips import Source
from emofuse.extractors.base import Parts
from emofuse.extractors.building import build
from emofuse.extractors.locate import locate
from emofuse.extractors.registry import BUILT_IN
from emofuse.hardware import Runtime, detect, runtime_for
from emofuse.prepare.preparation import Preparation
from emofuse.settings import Settings

# How many clips each is measured on.
CLIPS = {"dinov2": 8, "resnet50": 4, "vit": 2, "whisper": 24, "wav2vec2": 6, "xlmr": 80, "mbert": 80}
PLAIN_CLIPS = 4  # the stock image and sound models take the same time on any clip
TEXT_ROUNDS = 12  # batches hold texts of one length, so filling them takes a corpus of about a thousand


def milliseconds(work: Callable[[list], object], clips: list) -> tuple[float, object]:
    work(clips[:1])
    start = time.thread_time()
    result = work(clips)
    return 1000 * (time.thread_time() - start) / len(clips), result


def measure(corpus: Path, name: str) -> tuple[str, str]:
    torch.set_num_threads(1)
    spec = BUILT_IN[name]
    preparation = Preparation.of(spec.modality, Settings(), corpus, str)
    rows = read_csv(corpus / "manifest.csv")[: CLIPS[name]]
    sources = [Source("", row["text"]) if spec.modality == "text" else Source("", "", row["video"]) for row in rows]
    clips = [preparation.unpack(preparation.prepare(source, corpus)) for source in sources]
    stock, form = (
        Plain(spec.modality, spec.model),
        {"video": list, "audio": lambda c: c.samples, "text": lambda c: c.text},
    )
    few = clips if spec.modality == "text" else clips[:: max(len(clips) // PLAIN_CLIPS, 1)]
    plain, _ = milliseconds(lambda given: [stock(form[spec.modality](clip)) for clip in given], few)

    runtimes = (Runtime("cpu", "float32"), runtime_for(spec.precisions, lambda: detect("auto", bool(spec.graph))))
    exact, fast = (build(Parts(spec, runtime, locate(spec, corpus, str).path), verify=False) for runtime in runtimes)
    exact.batch_size = lambda shape: 1
    lean, expected = milliseconds(lambda given: dict(exact.run(given)), clips)
    many = clips * (TEXT_ROUNDS if fast.batch_size(4) > 1 else 1)
    batched, found = milliseconds(lambda given: dict(fast.run(given)), many)
    fast.batch_size = exact.batch_size
    narrow = milliseconds(lambda given: dict(fast.run(given)), clips)[0] if len(many) > len(clips) else batched
    pairs = ((expected[n].astype(float).ravel(), found[n].astype(float).ravel()) for n in expected)
    cosine = min(a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs)
    causes = (
        f"less work {plain / lean:.1f}, {runtimes[1].precision} {lean / narrow:.1f}, batching {narrow / batched:.1f}"
    )
    return (
        f"{name}: {plain:.0f} ms a clip plain, {batched:.0f} ms here",
        f"{plain / batched:.1f}x ({causes}); least cosine {cosine:.4f}",
    )
