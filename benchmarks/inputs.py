"""Large inputs, made from a small corpus."""

from fractions import Fraction
from pathlib import Path

import av

from common import read_csv, write_manifest
from emofuse.parallel import in_threads

MASTERS = 40


def to_720p(source: Path, target: Path, version: int = 0) -> None:
    """Each version has a quality of its own, and so other pixels and samples."""
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        options = {"preset": "veryfast", "crf": f"{23 + version / 20}", "threads": "1"}
        picture = new.add_stream("libx264", old.streams.video[0].average_rate, options, width=1280, height=720)
        sound = new.add_stream("aac", old.streams.audio[0].rate, bit_rate=128_000 - 500 * version)
        for frame in old.decode(video=0, audio=0):
            if isinstance(frame, av.VideoFrame):
                frame.pict_type = av.video.frame.PictureType.NONE
                new.mux(picture.encode(frame.reformat(1280, 720)))
            else:
                new.mux(sound.encode(frame))
        new.mux([*picture.encode(None), *sound.encode(None)])


def join(sources: list[Path], target: Path) -> float:
    """Put clips of one format end to end, without decoding. Returns the length in seconds."""
    offset = Fraction(0)
    with av.open(str(target), "w") as new:
        streams = {}
        for source in sources:
            with av.open(str(source)) as old:
                streams = streams or {stream.type: new.add_stream_from_template(stream) for stream in old.streams}
                for packet in (packet for packet in old.demux() if packet.size):
                    shift = round(offset / packet.time_base)
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + shift,
                        packet.dts + shift,
                        streams[packet.stream.type],
                    )
                    new.mux(packet)
                offset += Fraction(old.duration, av.time_base) + Fraction(1, 5)
    return float(offset)


def masters(corpus: Path, folder: Path) -> list[dict[str, str]]:
    """Evenly chosen rows of the corpus, with their clips re-encoded at 720p."""
    rows = read_csv(corpus / "manifest.csv")
    rows = [
        rows[(number * len(rows)) // MASTERS + number % 4 * (len(rows) >= 4 * MASTERS)] for number in range(MASTERS)
    ]
    folder.mkdir(exist_ok=True)
    chosen = [row | {"video": str(folder / f"{number}.mp4")} for number, row in enumerate(rows)]
    missing = [(corpus / old["video"], Path(new["video"])) for old, new in zip(rows, chosen, strict=True)]
    list(in_threads(lambda pair: to_720p(*pair), [pair for pair in missing if not pair[1].exists()]))
    return chosen


def distinct(rows: list[dict[str, str]], folder: Path, count: int) -> Path:
    """Each clip is encoded anew and each text gets a number. A copy that decoded alike would be extracted only once."""
    folder.mkdir(exist_ok=True)

    def make(number: int) -> dict[str, str]:
        row, name = rows[number % len(rows)], f"{number}.mp4"
        if not (folder / name).exists():
            to_720p(Path(row["video"]), folder / name, number // len(rows))
        return row | {"id": f"{number:06}", "video": name, "text": f"{row['text']} {number}"}

    made = list(in_threads(make, range(count)))
    write_manifest(folder, made)
    return folder


def repeated(rows: list[dict[str, str]], folder: Path, count: int) -> Path:
    """Links to a few clips, in a given split: cheap to extract, and of full size for every other stage."""
    folder.mkdir(exist_ok=True)
    made = []
    for number in range(count):
        row, name = rows[number % len(rows)], f"{number}.mp4"
        if not (folder / name).exists():
            (folder / name).hardlink_to(row["video"])
        split = {0: "dev", 1: "test", 2: "test"}.get(number // len(rows) % 10, "train")
        made.append(row | {"id": f"{number:06}", "video": name, "split": split})
    write_manifest(folder, made)
    return folder
