"""Telling media files from others, by their suffix or their header."""

from pathlib import Path
from typing import NamedTuple

from emofuse import limits

VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".mkv", ".webm", ".m4v", ".avi", ".flv", ".wmv", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".ogv", ".mxf", ".vob", ".3gp", ".3g2"),
)
AUDIO_SUFFIXES = (  # best first
    *(".wav", ".flac", ".aiff", ".aif", ".sph", ".au", ".caf", ".w64", ".wv", ".mka", ".m4a", ".opus", ".ogg", ".oga"),
    *(".mp3", ".aac", ".ac3", ".wma", ".amr"),
)
MEDIA_SUFFIXES = VIDEO_SUFFIXES + AUDIO_SUFFIXES


class Header(NamedTuple):
    column: str  # video or audio
    seconds: float | None


def is_media(path: str) -> bool:
    return path.lower().endswith(MEDIA_SUFFIXES)


def media_column(path: str) -> str:
    return "video" if path.lower().endswith(VIDEO_SUFFIXES) else "audio"


def read_header(path: Path) -> Header | None:
    """None for a file in which FFmpeg finds no picture or sound."""
    import av
    from av.stream import Disposition

    options = {"format_whitelist": limits.MEDIA_FORMATS, "protocol_whitelist": "file"}
    try:
        with av.open(f"file:{path}", container_options=options) as media:
            picture = any(not stream.disposition & Disposition.attached_pic for stream in media.streams.video)
            if not picture and not media.streams.audio:
                return None
            return Header("video" if picture else "audio", media.duration / av.time_base if media.duration else None)
    except av.FFmpegError, OSError:
        return None
