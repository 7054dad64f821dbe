"""A turn together with the turns that a fine-tuned encoder reads beside it."""

from dataclasses import dataclass

from emofuse.settings.section import Context

PASSAGE_BYTES = 1400  # about 400 tokens; longer dialogues are cut into several passages


@dataclass(frozen=True)
class Turn:
    passage: tuple[str, ...]
    position: int


def turns(dialogue: list[tuple[str, str]], context: Context) -> list[Turn]:
    """Turn a dialogue's (speaker, text) pairs, in order, into inputs. No cut depends on a later turn."""
    if context == "none":
        return [Turn((text,), 0) for _, text in dialogue]
    passages: list[list[str]] = []
    used = PASSAGE_BYTES
    for speaker, text in dialogue:
        line = f"{speaker.title()}: {text}" if speaker else text
        used += len(line.encode())
        if used > PASSAGE_BYTES:
            passages.append([])
            used = len(line.encode())
        passages[-1].append(line)
    return [Turn(tuple(passage), position) for passage in passages for position in range(len(passage))]
