"""Small synthetic corpora of features for each task, and projects that are trained on them once."""

from functools import cache

import numpy as np

import media
from projects import Workshop

FILES = {"face": {"modality": "video", "file": "face.npz"}, "voice": {"modality": "audio", "file": "voice.npz"}}
PARAMS = {"extractors": FILES, "video": ["face"], "audio": ["voice"], "text": [], "seeds": 1}
PARAMS |= {"training.epochs": 2, "splits.folds": 2}


def write_corpus(folder, task, seed=0, names=None, split=True, shift=0):
    """72 clips of 6 speakers. Returns the manifest's rows, and each clip's features."""
    random, rows, features = np.random.default_rng(seed), [], {}
    for n in range(72):
        if task == "regression":
            signal = random.normal(size=2).round(2)
            label = ";".join(map("{}={}".format, names or ["valence", "arousal"], signal, strict=False))
        elif task == "multilabel":
            signal = np.array([n % 2, n // 2 % 2])
            label = ";".join(name for name, shown in zip(["anger", "joy"], signal, strict=True) if shown) or "none"
        else:
            signal, label = np.eye(3)[n % 3], (names or ["c0", "c1", "c2"])[n % 3]
        side = {"split": "train" if n < 48 else "test"} if split else {}
        rows.append({"id": f"clip{n:02}", "label": label, "speaker": f"s{seed}-{n // 12}", **side})
        mean = np.pad(2.5 * signal, (0, 6 - len(signal))) + shift * np.eye(6)[0]
        features[rows[-1]["id"]] = {name: random.normal(mean, size=(2, 6)).astype(np.float32) for name in FILES}
    media.write_manifest(folder, rows)
    for name in FILES:
        np.savez(folder / f"{name}.npz", **{id: own[name] for id, own in features.items()})
    return rows, features


def feature_project(tmp_path_factory, task):
    """Tests must not change it."""
    return _trained(tmp_path_factory.getbasetemp() / f"trained-{task}", task)


@cache
def _trained(folder, task):
    shop = Workshop(folder, PARAMS | {"task": task, "data": "corpus"})
    write_corpus(shop.folder / "corpus", task)
    shop.everything()
    return shop
