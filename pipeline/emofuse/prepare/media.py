"""Opening media files safely, and telling what is wrong with those that don't open."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from emofuse import limits
from emofuse.errors import AbsentError, UnusableError

# Formats whose header states the duration. The rest estimate it, so ending early proves nothing.
STATES_DURATION = ("mov", "matroska", "flv", "flac")
# Bare streams, whose duration FFmpeg may work out from the bit rate of their first packets.
GUESSES_DURATION = ("mp3", "aac", "ac3", "amr")


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open a local file, and turn every decoding fault inside the block into `UnusableError`."""
    options = {"format_whitelist": limits.MEDIA_FORMATS, "protocol_whitelist": "file"}
    try:
        _check_header(path)
        with av.open(f"file:{path}", container_options=options) as media:
            if (duration(media) or 0) > limits.MEDIA_HOURS * 3600:
                raise UnusableError(f"longer than the limit of {limits.MEDIA_HOURS} hours; split the file")
            yield media
    except av.FFmpegError as error:
        raise UnusableError(f"damaged, or not a self-contained media file ({error.strerror})") from None
    except OSError as error:
        raise UnusableError(f"can't be read ({error.strerror})") from None


def _check_header(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(64)
    if not head:
        raise UnusableError("empty file")
    if head.startswith(b"version https://git-lfs"):
        raise UnusableError("a Git LFS pointer, not media; run `git lfs pull` in the corpus")
    # Recorders that stream write a huge placeholder for the size.
    if head.startswith(b"RIFF") and 1.1 * path.stat().st_size < int.from_bytes(head[4:8], "little") < 0x7FFF0000:
        raise UnusableError("truncated: the file is shorter than its header says")


def duration(media: InputContainer) -> float | None:
    return media.duration / av.time_base if media.duration else None


def describe(path: Path, start: float | None, end: float | None, picture: bool) -> dict[str, float]:
    """A clip's length in seconds and, for a picture, its frame rate and size."""
    with open_media(path) as media:
        return describe_opened(media, start, end, picture)


def describe_opened(media: InputContainer, start: float | None, end: float | None, picture: bool) -> dict[str, float]:
    """As `describe`. Where the header has no true length, the packets are read, so none may have been yet."""
    whole = None if media.format.name in GUESSES_DURATION else duration(media)
    if whole is None:
        whole = _measure(media, start or 0, end or math.inf)
    facts = {"seconds": round(max(min(whole, end or whole) - (start or 0), 0), 3)}
    if picture:
        stream = picture_stream(media)
        codec = stream.codec_context
        facts |= {"fps": round(float(stream.average_rate or 0), 2), "width": codec.width, "height": codec.height}
    return facts


def _measure(media: InputContainer, start: float, end: float) -> float:
    """Where the packets end, or the first place past `end`."""
    reached, zero = 0.0, origin(media)
    seek(media, media.streams[0], zero + start)
    for packet in _demux(media):
        if packet.pts is not None:
            reached = max(reached, _packet_end(packet) - zero)
        elif media.streams[packet.stream_index].type == "video":  # a bare video stream has no timestamps
            reached += float((packet.duration or 0) * (packet.time_base or 0))
        if reached >= end:
            break
    return reached


def origin(media: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as 0:00."""
    return (media.start_time or 0) / av.time_base


def picture_stream(media: InputContainer) -> av.VideoStream:
    streams = [s for s in media.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise AbsentError("no video track")
    stream = _played(streams)
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > limits.FRAME_PIXELS:
        raise UnusableError(f"{width}x{height} is above the limit of 8K; scale it down")
    return stream


def sound_stream(media: InputContainer) -> av.AudioStream:
    if not media.streams.audio:
        raise AbsentError("no sound track")
    return _played(media.streams.audio)


def _played[AnyStream: Stream](streams: Sequence[AnyStream]) -> AnyStream:
    """The track that a player starts with: the first that is flagged as the default, or else the first."""
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if stream.codec_context is None:
        raise UnusableError(f"no decoder for its {stream.type} codec; convert the file")
    return stream


def seek(media: InputContainer, stream: Stream, seconds: float) -> None:
    """Go to the last point at or before a timestamp from which `stream` can be decoded."""
    # MPEG streams have no index, so seeking lands between key frames: start well before.
    seconds -= 15 if media.format.name in ("mpeg", "mpegts") else 0
    if seconds > origin(media) and stream.time_base:
        media.seek(int(seconds / stream.time_base), stream=stream)


def packets(media: InputContainer, stream: Stream, needed: float = 0) -> Iterator[av.Packet[Any]]:
    """A track's packets, the last of which is empty. Refuses a file that is cut off before `needed` seconds."""
    latest: dict[int, av.Packet[Any]] = {}
    for packet in _demux(media):
        index = packet.stream_index
        if packet.pts is not None and (index not in latest or packet.pts > (latest[index].pts or 0)):
            latest[index] = packet
        if index == stream.index:
            yield packet
    stated, reached = duration(media), max(map(_packet_end, latest.values()), default=0)
    if stated and media.format.name.startswith(STATES_DURATION):
        expected = min(stated, needed)
        if reached < expected - max(0.25, min(0.1 * expected, 2)):
            raise UnusableError(f"truncated: it ends at {reached:.1f} s of {stated:.1f} s")


def _demux(media: InputContainer) -> Iterator[av.Packet[Any]]:
    with suppress(av.InvalidDataError):  # junk after the last packet; `packets` tells that from a file that is cut off
        yield from media.demux()


def decode(packet: av.Packet[Any]) -> list[Any] | None:
    """A packet's frames, or None if it is damaged. As in a player, that costs this packet alone."""
    try:
        return packet.decode()
    except av.FFmpegError:
        return None


def _packet_end(packet: av.Packet[Any]) -> float:
    return float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0))
