"""TF-IDF of character n-grams, which needs no pretrained model and suits richly inflected languages."""

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from emofuse.extractors.base import Examples, Extractor, Parts
from emofuse.files import replacing
from emofuse.prepare.transcripts import Transcript

BUCKETS = 1 << 20
COUNTER = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), n_features=BUCKETS, alternate_sign=False, norm=None)


class Ngrams(Extractor):
    """One row a clip. The sparse vector is folded with alternating signs, which roughly keeps dot products."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.idf = np.load(parts.fitted / "idf.npy").astype(np.float32)

    @classmethod
    def fit(cls, parts: Parts, examples: Examples) -> None:
        counts = COUNTER.transform([clip.text for clip, _ in examples.train])
        documents = np.bincount(counts.indices, minlength=BUCKETS)
        idf = np.where(documents > 1, np.log((1 + counts.shape[0]) / (1 + documents)) + 1, 0)
        with replacing(parts.fitted / "idf.npy") as aside, aside.open("wb") as file:
            np.save(file, idf.astype(np.float16))

    def batch_size(self, shape: None) -> int:
        return 256

    def encode(self, batch: list[Transcript]) -> list[np.ndarray]:
        rows, width = [], self.spec.width
        for counts in COUNTER.transform([clip.text for clip in batch]):
            weights = (1 + np.log(counts.data)) * self.idf[counts.indices]
            signs = 1 - 2 * (counts.indices // width % 2)
            folded = np.bincount(counts.indices % width, signs * weights, width)
            rows.append((folded / (np.linalg.norm(weights) or 1))[None].astype(np.float16))
        return rows
