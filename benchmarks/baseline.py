"""The baseline: the default models as toolkits run them, in float32, whole, a clip at a time.

    baseline.py CORPUS CLIPS WORKERS

Prints the seconds that start-up took and the seconds that the clips took.
"""

import csv
import os
import sys
import time
from multiprocessing import get_context
from pathlib import Path


class Plain:
    """One stock model with its stock processor."""

    def __init__(self, modality: str, name: str) -> None:
        import transformers

        from emofuse.hardware import device

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModel.from_pretrained(name).float().to(device())
        self.model = model.encoder if model.config.model_type == "whisper" else model
        kind, options, self.options = {
            "video": (transformers.AutoImageProcessor, {"backend": "pil"}, {}),
            "audio": (transformers.AutoFeatureExtractor, {}, {"sampling_rate": 16_000}),
            "text": (transformers.AutoTokenizer, {}, {"truncation": True}),
        }[modality]
        self.processor = kind.from_pretrained(name, **options)

    def __call__(self, clip: object) -> None:
        import torch

        with torch.inference_mode():
            inputs = self.processor(clip, return_tensors="pt", **self.options)
            self.model(**inputs.to(self.model.device)).last_hidden_state.cpu()


def faces(path: Path, cascade: object) -> list[object]:
    import cv2

    video, crops = cv2.VideoCapture(str(path)), []
    skip = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)) // 5, 1)
    while len(crops) < 5 and all(video.grab() for _ in range(skip if crops else 1)):
        image = video.retrieve()[1]
        smallest = (min(image.shape[:2]) // 8,) * 2
        found = cascade.detectMultiScale(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 1.1, 5, minSize=smallest)
        left, top, wide, high = max(found, key=lambda box: box[2], default=(0, 0, *image.shape[1::-1]))
        crops.append(cv2.resize(image[top : top + high, left : left + wide], (224, 224))[..., ::-1].copy())
    return crops


def work(corpus: Path, rows: list[dict[str, str]], threads: int) -> float:
    import cv2
    import noisereduce
    import numpy as np
    import torch

    from emofuse.extractors.registry import BUILT_IN
    from emofuse.prepare.waveforms import read_sound

    torch.set_num_threads(threads)
    video, audio, text = (
        Plain(BUILT_IN[name].modality, BUILT_IN[name].model) for name in ("dinov2", "whisper", "xlmr")
    )
    cascade = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_alt2.xml")
    start = time.perf_counter()
    for row in rows:
        video(faces(corpus / row["video"], cascade))
        sound = read_sound(corpus / row["video"], 5, None, None)
        audio(noisereduce.reduce_noise(np.pad(sound / sound.std(), (0, 80_000 - len(sound))), 16_000))
        text(row["text"])
    return time.perf_counter() - start


def main() -> None:
    corpus, clips, workers, start = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), time.perf_counter()
    with (corpus / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))[:clips]
    threads = max((os.cpu_count() or 1) // workers, 1)
    with get_context("spawn").Pool(workers) as pool:
        busy = pool.starmap(work, [(corpus, rows[first::workers], threads) for first in range(workers)])
    print(time.perf_counter() - start - max(busy), sum(busy) / workers)


if __name__ == "__main__":
    main()
