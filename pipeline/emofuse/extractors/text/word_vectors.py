"""Word vectors through gensim, giving a row per cleaned token that has one."""

import contextlib
import sys
import tempfile
import zipfile
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from emofuse import packages
from emofuse.errors import UserError
from emofuse.extractors.base import Examples, Extractor, Parts
from emofuse.files import replacing
from emofuse.prepare.transcripts import Transcript

sys.path.insert(0, str(packages.folder("gensim")))
from gensim import models

MOST_WORDS = 256
GLOVE_WORDS = 500_000  # the file runs from common words to rare; all 1.9 million would take 2.3 GB
# AVaTER's section 4.3.2. gensim repeats its results only with one worker.
SKIP_GRAM = {"sg": 1, "vector_size": 100, "epochs": 30, "workers": 1, "seed": 0}
WORD2VEC = SKIP_GRAM | {"window": 7, "min_count": 4}
FASTTEXT = SKIP_GRAM | {
    "window": 5,
    "min_count": 1,
    "min_n": 5,
    "max_n": 5,
    "bucket": 50_000,
}  # the default takes 800 MB


def _train(model: Any, name: str, examples: Examples) -> Any:
    sentences = [list(clip.tokens) for clip, _ in examples.train]
    model.build_vocab(sentences)
    if not len(model.wv):
        raise UserError(
            f"{name} finds no word that the training texts use {model.min_count} "
            "times. Choose a pretrained text extractor."
        )
    model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
    return model


class WordVectors(Extractor):
    vectors: Any

    def known_words(self) -> list[str]:
        return list(self.vectors.index_to_key[:MOST_WORDS])  # the commonest

    def problem(self, clip: Transcript) -> str | None:
        return f"cut to its first {MOST_WORDS} words" if len(clip.tokens) > MOST_WORDS else None

    def encode(self, batch: list[Transcript]) -> list[np.ndarray]:
        rows = ([self.vectors[word] for word in clip.tokens[:MOST_WORDS] if word in self.vectors] for clip in batch)
        return [np.array(words, np.float16).reshape(-1, self.vectors.vector_size) for words in rows]


class Word2Vec(WordVectors):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.vectors = models.KeyedVectors.load_word2vec_format(str(parts.fitted / "vectors.bin"), binary=True)

    @classmethod
    def fit(cls, parts: Parts, examples: Examples) -> None:
        model = _train(models.Word2Vec(**WORD2VEC), parts.spec.name, examples)
        with replacing(parts.fitted / "vectors.bin") as aside:
            model.wv.save_word2vec_format(str(aside), binary=True)


class FastText(WordVectors):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.vectors = models.fasttext.load_facebook_vectors(str(parts.fitted / "vectors.bin"))

    @classmethod
    def fit(cls, parts: Parts, examples: Examples) -> None:
        model = _train(models.FastText(**FASTTEXT), parts.spec.name, examples)
        with replacing(parts.fitted / "vectors.bin") as aside:
            models.fasttext.save_facebook_model(model, str(aside))


class Glove(WordVectors):
    """Reads GloVe's text format, as downloaded in its zip or unpacked."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        with contextlib.ExitStack() as stack:
            head = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "head.txt"
            try:
                source: IO[bytes]
                if parts.weights.suffix == ".zip":
                    archive = stack.enter_context(zipfile.ZipFile(parts.weights))
                    source = archive.open(max(archive.infolist(), key=lambda member: member.file_size))
                else:
                    source = parts.weights.open("rb")
                with source, head.open("wb") as target:
                    target.writelines(islice(source, GLOVE_WORDS))
                self.vectors = models.KeyedVectors.load_word2vec_format(str(head), no_header=True)
            except ValueError, TypeError, zipfile.BadZipFile:
                raise UserError(
                    f"{parts.weights} is not in GloVe's format, a word and its numbers on each line."
                ) from None
