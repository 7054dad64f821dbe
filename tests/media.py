"""Small media files, made for the tests."""

import csv
import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

BITS = 10


def numbered(number, width=160, height=64):
    """A frame that shows its number in binary, as stripes."""
    stripes = np.array([number >> bit & 1 for bit in range(BITS)], np.uint8) * 255
    return np.broadcast_to(stripes[np.arange(width) * BITS // width, None], (height, width, 3)).copy()


def number_of(frame):
    columns = ((np.arange(BITS) + 0.5) * frame.shape[1] / BITS).astype(int)
    return sum(1 << bit for bit, column in enumerate(columns) if frame[len(frame) // 2, column, 0] > 127)


def voice(seconds=1.0, pitch=150, rate=16000):
    """Syllables of a harmonic tone."""
    time = np.arange(round(seconds * rate)) / rate
    tone = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 9))
    return (0.2 * tone * (0.55 + 0.45 * np.sin(14 * time))).astype(np.float32)


def write(
    path,
    frames=(),
    sound=None,
    *,
    fps=10,
    rate=16000,
    video="libx264",
    audio="aac",
    pixels="yuv420p",
    layout="mono",
    stamps=None,
    rotation=0,
    cover=False,
    options=None,
):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as file:
        if len(frames):
            picture = file.add_stream(video, fps, width=frames[0].shape[1], height=frames[0].shape[0], pix_fmt=pixels)
            picture.codec_context.gop_size = 24
            if rotation:
                picture.set_display_rotation(rotation)
            if cover:
                picture.disposition = av.stream.Disposition.attached_pic
        if sound is not None:
            track = file.add_stream(audio, rate, layout=layout)
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts, frame.time_base = stamps[number] if stamps else number, Fraction(1, fps)
            file.mux(picture.encode(frame))
        if len(frames):
            file.mux(picture.encode(None))
        if sound is not None:
            block = av.AudioFrame.from_ndarray(np.atleast_2d(sound).astype(np.float32), "fltp", layout)
            block.sample_rate, block.pts, block.time_base = rate, 0, Fraction(1, rate)
            file.mux([*track.encode(block), *track.encode(None)])
    return path


def wav(path, sound, **options):
    return write(path, sound=sound, **{"audio": "pcm_s16le"} | options)


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"needs {program} on PATH")
    return subprocess.run([program, *map(str, arguments)], check=True, capture_output=True).stdout


def ffmpeg(*arguments):
    """Run ffmpeg, and return its output file, which is the last argument."""
    run("ffmpeg", "-v", "error", "-y", *arguments)
    return arguments[-1]


def ffmpeg_sound(path, *options):
    """A file's sound as ffmpeg decodes it, in mono at 16 kHz."""
    return np.frombuffer(run("ffmpeg", "-i", path, *options, "-ac", 1, "-ar", 16000, "-f", "f32le", "-"), np.float32)


def speech(folder, text, voice="en"):
    """Synthetic speech at 16 kHz, without the silence around it."""
    run("espeak-ng", "-v", voice, "-s", 150, "-w", folder / "espeak.wav", text)
    sound = ffmpeg_sound(folder / "espeak.wav")
    loud = np.flatnonzero(np.abs(sound) > 0.005)
    return 0.7 * sound[loud[0] : loud[-1]]


def clip(path, kind, seed):
    """Colour and pitch both tell `kind`."""
    random = np.random.default_rng(seed)
    frames = random.integers(0, 60, (6, 48, 64, 3), np.uint8)
    frames[..., kind] += 150
    return write(path, frames, voice(0.6 + seed % 3 / 10, (120, 260, 420)[kind] + seed % 17))


WORDS = {"anger": "furious angry rage", "joy": "happy glad joy", "sadness": "sad tears gloom"}


def make_corpus(folder):
    rows = []
    for speaker in range(4):
        for kind, (label, words) in enumerate(WORDS.items()):
            for take in range(2):
                id = f"s{speaker}-{label}-{take}"
                clip(folder / f"{id}.mp4", kind, len(rows))
                rows.append(
                    {
                        "id": id,
                        "video": f"{id}.mp4",
                        "text": f"{words} {'very ' * speaker}{'today' * take}",
                        "label": label,
                        "speaker": f"s{speaker}",
                    }
                )
    write_manifest(folder, rows)
    return folder


def write_manifest(folder, rows):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
