"""Media files whose paths hold their fields, as `corpus.pattern` describes. docs/layouts.md has its syntax."""

import posixpath
import re

from emofuse.corpus.clips import Clip, canonical, splits_named
from emofuse.corpus.filenames import merge
from emofuse.corpus.folder import Folder, some
from emofuse.errors import UserError

FIELDS = ("label", "speaker", "dialogue", "split", "fold", "text")
TOKEN = re.compile(r"\{(?P<name>\w*)(?::(?P<regex>(?:[^{}]|\{[^{}]*\})+))?\}|(?P<other>.)")
EXAMPLE = '"{speaker}_{word}_{label}"'


def read(folder: Folder) -> list[Clip]:
    pattern, media = _compile(folder.settings.pattern or ""), folder.media()
    named = ((path, posixpath.splitext(path)[0]) for path, _ in media)
    found = [(path, id, match.groupdict("")) for path, id in named if (match := pattern.search(id))]
    if not found:
        raise UserError(
            f"corpus.pattern, {folder.settings.pattern}, matches the end of no path in {folder.root}. Its media "
            f"files are {some(path for path, _ in media) or 'none'}. Write the pattern without their suffix."
        )
    for name in pattern.groupindex:
        values = sorted({canonical(fields[name]) for _, _, fields in found})
        folder.read.append(f"{name} from the paths: {some(values, 12)}")
    splits = splits_named({fields.get("split", "") for _, _, fields in found})
    return merge((path, _clip(id, fields, splits)) for path, id, fields in found)


def _clip(id: str, fields: dict[str, str], splits: dict[str, str]) -> Clip:
    turn = fields.pop("turn", "0")
    if not turn.isdecimal():
        raise UserError(f"corpus.pattern reads '{turn}' as the turn of {id}, which is not a whole number.")
    clip = Clip(id, turn=int(turn), extra={name: value for name, value in fields.items() if name not in FIELDS})
    for name in fields.keys() & FIELDS:
        setattr(clip, name, fields[name])
    clip.split = splits.get(clip.split, clip.split)
    return clip


def _compile(pattern: str) -> re.Pattern[str]:
    parts, names = [], set()
    for token in TOKEN.finditer(pattern):
        name, regex = token["name"], token["regex"] or "[^/]+?"
        if token["other"]:
            parts.append({"*": "[^/]*?", "\\": "/"}.get(token["other"], re.escape(token["other"])))
        elif name:
            parts.append(f"(?P={name})" if name in names else f"(?P<{name}>{regex})")
            names.add(name)
        else:
            parts.append(f"(?:{regex})")
    if "label" not in names:
        raise UserError(f"params.yaml: `layout: pattern` needs a corpus.pattern with {{label}}, such as {EXAMPLE}.")
    try:
        return re.compile(f"(?:^|/){''.join(parts)}$")
    except re.error as error:
        raise UserError(f"params.yaml: corpus.pattern has a faulty field: {error.msg}.") from None
