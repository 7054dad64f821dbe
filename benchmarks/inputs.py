"""Large corpora, made with ffmpeg from a small one. Finished files are kept for later runs."""

import math
import random
import subprocess
from collections import defaultdict
from pathlib import Path

from common import read_csv, write_manifest
from emofuse.files import replacing
from emofuse.parallel import in_threads
from emofuse.prepare.media import describe

Rows = list[dict[str, str]]
SIZES = ((1280, 720), (640, 360), (1280, 720), (854, 480))  # each speaker has one of them
# Log-normal lengths, like those of utterances cut from web videos: 4.7 s on average, a quarter of the sound past 5 s.
MEDIAN_SECONDS, SPREAD, SHORTEST, LONGEST = 3.7, 0.7, 1, 30


def ffmpeg(target: Path, *words: object, listing: str = "") -> None:
    if not target.exists():
        with replacing(target) as aside:
            command = ["ffmpeg", "-v", "error", *map(str, words), "-threads", "1", "-f", "mp4", aside]
            subprocess.run(command, input=listing.encode(), check=True)


def masters(corpus: Path, folder: Path) -> Rows:
    """The corpus's rows, with their clips encoded anew at web sizes, and their `seconds`."""
    rows = read_csv(corpus / "manifest.csv")
    speakers = sorted({row["speaker"] for row in rows})

    def encode(number: int) -> dict[str, str]:
        row, target = rows[number], folder / f"{number}.mp4"
        size = "{}:{}".format(*SIZES[speakers.index(row["speaker"]) % len(SIZES)])
        filters = f"fps=30,scale={size}:force_original_aspect_ratio=increase,crop={size},setsar=1"
        codecs = "-c:v libx264 -preset veryfast -crf 20 -c:a aac -aac_coder fast -ar 44100 -ac 2"
        ffmpeg(target, "-i", corpus / row["video"], "-vf", filters, *codecs.split())
        return row | {"video": str(target), "seconds": str(describe(target, None, None, picture=False)["seconds"])}

    return list(in_threads(encode, range(len(rows))))


def join(rows: Rows, target: Path, seconds: float, speed: float = 1) -> None:
    """Put clips of one size end to end, and cut the whole at `seconds`. Only the sound is encoded again."""
    listing = "".join(f"file 'file:{row['video']}'\n" for row in rows)
    source = "-f concat -safe 0 -protocol_whitelist file,pipe -i pipe:0"
    sound = f"-af asetrate={44100 * speed:.0f} -ar 44100 -aac_coder fast" if speed != 1 else "-c:a copy"
    ffmpeg(target, *source.split(), "-t", f"{seconds:.2f}", "-c:v", "copy", *sound.split(), listing=listing)


def enough(rows: Rows, seconds: float) -> Rows:
    """The rows over and over, until they last that long."""
    return rows * math.ceil(seconds / sum(float(row["seconds"]) for row in rows))


def mixed(rows: Rows, folder: Path, count: int) -> Path:
    """The first `count` clips of an endless, fixed sequence.

    A clip joins takes of one speaker and label. Its length, its sound's speed and its text are its own, since a copy
    would be extracted only once.
    """
    takes = defaultdict(list)
    for row in rows:
        takes[row["speaker"], row["label"]].append(row)

    def make(number: int) -> dict[str, str]:
        chance, target = random.Random(number), folder / f"{number}.mp4"
        group = chance.choice(list(takes.values()))
        seconds = min(max(MEDIAN_SECONDS * chance.lognormvariate(0, SPREAD), SHORTEST), LONGEST)
        chosen = enough(chance.sample(group, len(group)), 1.3 * seconds)
        join(chosen, target, seconds, chance.uniform(0.85, 1.15))
        first = chosen[0]
        return {
            "id": f"{number:06}",
            "video": target.name,
            "text": f"{first['text']} {number}",
            "label": first["label"],
            "speaker": first["speaker"],
        }

    write_manifest(folder, list(in_threads(make, range(count))))
    return folder


def repeated(rows: Rows, folder: Path, count: int) -> Path:
    """Links to a few clips, in a given split: cheap to extract, and of full size for every other stage."""
    folder.mkdir(exist_ok=True)
    made = []
    for number in range(count):
        row, name = rows[number % len(rows)], f"{number}.mp4"
        if not (folder / name).exists():
            (folder / name).hardlink_to(row["video"])
        split = {0: "dev", 1: "test", 2: "test"}.get(number // len(rows) % 10, "train")
        made.append(
            {key: row[key] for key in ("text", "label")} | {"id": f"{number:06}", "video": name, "split": split}
        )
    write_manifest(folder, made)
    return folder
