"""All that `report.media: false` leaves out of the page: transcripts, links to the media, and faces."""

import io
import os
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emofuse.cache.store import Arrays, Store
from emofuse.corpus.clips import Content
from emofuse.files import fingerprint

SIDE, QUALITY = 160, 40  # a face of about 1.5 KB as WebP
GROUP = "stills"


@dataclass(frozen=True)
class ClipMedia:
    """`frames` gives a clip's prepared frames, and `digests` has their digest for each clip that has any."""

    reports: Path
    corpus: Path
    contents: dict[str, Content]
    machine_texts: dict[str, str]
    digests: dict[str, str]
    frames: Callable[[str], Arrays]
    store: Store

    @property
    def link(self) -> str:
        """From the page to the corpus. It is relative, so the page names no more of this machine than it must."""
        return _relative(self.corpus, self.reports)

    def describe(self, id: str) -> dict[str, Any]:
        """Paths are from the corpus's folder. `audio` is given only where the sound has a file of its own."""
        content = self.contents[id]
        video, audio = (
            _relative(Path(path), self.corpus) if os.path.isabs(path) else path
            for path in (content.video_path, content.audio_path)
        )
        described = {
            "text": self.machine_texts.get(id, content.text),
            "transcribed": id in self.machine_texts,
            "video": video,
            "audio": audio if audio != video else "",
            "start": content.start,
            "end": content.end,
        }
        return {key: value for key, value in described.items() if value}

    def stills(self, ids: Iterable[str], most_bytes: int) -> list[str]:
        """A face for each clip in turn, in base 64, while they fit. The store keeps them for the next experiment."""
        key = fingerprint(list(self.digests.values()), SIDE, QUALITY)
        known: dict[str, str] = entry[1] if (entry := self.store.get(GROUP, key)) else {}
        stills, stored = [], len(known)
        for id in ids:
            digest = self.digests.get(id, "")
            if digest and digest not in known and (frames := self.frames(id)):
                known[digest] = _still(frames)
            still = known.get(digest, "")
            if (most_bytes := most_bytes - len(still) - len('"",')) < 0:
                break
            stills.append(still)
        if len(known) > stored:
            self.store.put(GROUP, key, {}, known)
        return stills


def _relative(path: Path, start: Path) -> str:
    """No relative path leads from one Windows drive to another."""
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()


def _still(frames: Arrays) -> str:
    """The middle one of a clip's JPEG frames."""
    from PIL import Image

    image, webp = Image.open(io.BytesIO(frames[sorted(frames)[len(frames) // 2]].tobytes())), io.BytesIO()
    image.thumbnail((SIDE, SIDE))
    image.save(webp, "WEBP", quality=QUALITY, method=0)
    return b64encode(webp.getvalue()).decode()
