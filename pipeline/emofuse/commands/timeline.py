"""`emofuse timeline FILE`."""

import math
from argparse import Namespace
from pathlib import Path

from emofuse.commands import loading
from emofuse.deliverables import deliver
from emofuse.errors import UserError
from emofuse.inference import segments
from emofuse.progress import say


def run(arguments: Namespace) -> None:
    file = Path(arguments.file)
    prefix = arguments.out or f"{file.stem}.emotions"
    subtitles = arguments.subtitles and Path(arguments.subtitles)
    if arguments.force and subtitles and Path(f"{prefix}.vtt").resolve() == subtitles.resolve():
        raise UserError(f"{prefix}.vtt would replace the subtitles. Choose another --out.")
    lengths = arguments.min_turn, arguments.min_pause, arguments.max_turn
    if not all(0 <= seconds < math.inf for seconds in lengths) or arguments.max_turn <= arguments.min_turn:
        raise UserError("--min-turn and --min-pause take 0 seconds or more, and --max-turn more than --min-turn.")
    if arguments.speakers is not None and arguments.speakers < 1:
        raise UserError("--speakers takes 1 or more.")
    seconds = segments.length(file)
    turns = segments.from_subtitles(file, subtitles, arguments.encoding) if subtitles else None
    model = loading.model(arguments)
    from emofuse.inference import timeline

    turns = turns or segments.from_speech(file, seconds, *lengths)
    labelled = model.predict_recording(turns, arguments.speakers)
    if all(prediction.unread for _, prediction in labelled):
        raise UserError(
            "No turn holds anything that this model reads "
            f"({', '.join(model.modalities)}). Try --subtitles or --transcribe."
        )
    caveat = " (a model trained on synthetic data)" * model.synthetic
    adapted = len({turn.speaker for turn, prediction in labelled if prediction.adapted_from})
    caveat += f", adapted to {adapted} speaker{'s' * (adapted > 1)}" * bool(adapted)
    written = deliver(prefix, timeline.render(model, labelled, file.name + caveat), arguments.force)
    unfamiliar = sum(bool(prediction.unfamiliar) for _, prediction in labelled)
    caveat += f"; {unfamiliar:,} unlike the training clips" * bool(unfamiliar)
    say(f"{len(turns):,} turns{caveat}. Wrote {', '.join(map(str, written))}")
