"""The synthetic demo corpus: drawn faces, hummed tones and template sentences.

Each modality shows a clip's emotion about two times in three and is blank otherwise,
independently of the others, so that fusion has something to gain.
"""

import csv
import io
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageDraw

from emofuse.files import replacing, write_text

SPEAKERS, TAKES, FPS, SECONDS, RATE, SIDE = 8, 3, 10, 1.2, 16_000, 160
SHOWN = 0.65
LOSSLESS = {"lossless": "1", "deadline": "realtime", "cpu-used": "8", "threads": "1"}


class Style(NamedTuple):
    smile: float
    brows: float
    gape: float
    pitch: float  # times the speaker's own
    glide: float
    tremor: float  # Hz
    words: tuple[str, ...]


BLANK = Style(0, 0, 0, 1, 0, 0, ("aware of", "told about", "thinking of"))
STYLES = {
    "anger": Style(-0.3, 1, 0.1, 1.1, 0, 45, ("furious about", "so angry about", "enraged by")),
    "fear": Style(0, -0.6, 1, 2.0, 0, 9, ("terrified of", "so scared of", "afraid of")),
    "joy": Style(1, 0, 0.3, 1.5, 0.6, 4, ("delighted with", "so happy about", "thrilled by")),
    "sadness": Style(-1, -1, 0, 0.8, -0.4, 0, ("heartbroken over", "so sad about", "miserable about")),
}
TOPICS = ("the letter", "this news", "the meeting", "our trip", "that call", "the result")


def generate(folder: Path) -> None:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(["id", "video", "text", "label", "speaker"])
    for speaker in range(SPEAKERS):
        for number, (label, style) in enumerate(STYLES.items()):
            for take in range(TAKES):
                random = np.random.default_rng([speaker, number, take])
                face, voice, words = (style if random.random() < SHOWN else BLANK for _ in range(3))
                id = f"synthetic-{speaker}-{number}-{take}"
                frames = [_draw(face, speaker, random) for _ in range(round(FPS * SECONDS))]
                _encode(folder / f"{id}.mp4", frames, _hum(voice, speaker, random))
                text = f"I am {random.choice(words.words)} {random.choice(TOPICS)}."
                writer.writerow([id, f"{id}.mp4", text, label, f"synthetic-{speaker}"])
    write_text(folder / "manifest.csv", table.getvalue())


def _draw(style: Style, speaker: int, random: np.random.Generator) -> Image.Image:
    look = np.random.default_rng(speaker)
    skin = look.uniform(0.65, 1) * np.array([250, 205, 170])
    image = Image.new("RGB", (SIDE, SIDE), tuple(look.integers(30, 110, 3)))
    pen = ImageDraw.Draw(image)
    x, y = SIDE / 2 + random.normal(0, 1.5, 2)
    pen.ellipse((x - 44, y - 58, x + 44, y + 56), tuple(skin.astype(int)))
    for side in (-1, 1):
        eye = x + side * 19
        pen.ellipse((eye - 13, y - 24, eye + 13, y - 6), tuple((0.7 * skin).astype(int)))
        pen.ellipse((eye - 7, y - 18 - 3 * style.gape, eye + 7, y - 11 + 3 * style.gape), (40, 30, 30))
        pen.line((x + side * 8, y - 27 + 5 * style.brows, x + side * 31, y - 27 - 4 * style.brows), (50, 35, 25), 4)
    pen.ellipse((x - 8, y + 8, x + 8, y + 14), tuple((0.65 * skin).astype(int)))
    lips = [(x + 18 * t, y + 30 + 7 * style.smile * (0.5 - t * t)) for t in np.linspace(-1, 1, 9)]
    pen.line(lips, (110, 35, 40), round(4 + 9 * style.gape), joint="curve")
    return image


def _hum(style: Style, speaker: int, random: np.random.Generator) -> np.ndarray:
    time = np.arange(round(RATE * SECONDS)) / RATE
    pitch = (120 + 8 * speaker) * random.uniform(0.95, 1.05) * style.pitch * (1 + style.glide * (time / SECONDS - 0.5))
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    tone = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))
    level = np.sin(np.pi * time / SECONDS) * (1 + 0.7 * np.sin(2 * np.pi * style.tremor * time))
    return np.asarray(6000 * level * tone + random.normal(0, 60, len(time)), np.int16)


def _encode(path: Path, frames: list[Image.Image], sound: np.ndarray) -> None:
    # Lossless codecs and `bitexact`, so that the files are the same each time that they are made. Browsers play them.
    with (
        replacing(path) as aside,
        av.open(str(aside), "w", "mp4", container_options={"fflags": "bitexact"}) as media,
    ):
        video = media.add_stream("libvpx-vp9", FPS, LOSSLESS, width=SIDE, height=SIDE, pix_fmt="gbrp")
        audio = media.add_stream("flac", RATE, layout="mono")
        assert isinstance(video, av.VideoStream) and isinstance(audio, av.AudioStream)
        for image in frames:
            media.mux(video.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))
        block = av.AudioFrame.from_ndarray(sound[None], "s16", "mono")
        block.sample_rate, block.pts, block.time_base = RATE, 0, Fraction(1, RATE)
        media.mux([*audio.encode(block), *audio.encode(None), *video.encode(None)])
