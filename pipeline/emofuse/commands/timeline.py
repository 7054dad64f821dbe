"""`emofuse timeline FILE`."""

from argparse import Namespace
from pathlib import Path

from emofuse.errors import UserError
from emofuse.inference import segments
from emofuse.progress import say
from emofuse.project import Project


def run(arguments: Namespace) -> None:
    file = Path(arguments.file)
    outputs = [Path(f"{arguments.out or file.stem + '.emotions'}.{suffix}") for suffix in ("csv", "vtt", "png")]
    if arguments.subtitles and outputs[1].resolve() == Path(arguments.subtitles).resolve():
        raise UserError(f"{outputs[1]} would replace the subtitles. Choose another --out.")
    seconds = segments.length(file)
    turns = (
        segments.from_subtitles(file, Path(arguments.subtitles), arguments.encoding) if arguments.subtitles else None
    )
    from emofuse.inference import timeline
    from emofuse.inference.model import Model

    model = Model(Path(arguments.model or Project.find().models), arguments.transcribe)
    turns = turns or segments.from_speech(file, seconds, arguments.min_turn, arguments.min_pause, arguments.max_turn)
    predictions = model.predict_many(turns, dialogue=True)
    if not any(prediction.label for prediction in predictions):
        raise UserError(
            "No turn holds anything that this model reads "
            f"({', '.join(model.modalities)}). Try --subtitles or --transcribe."
        )
    timeline.write(model, list(zip(turns, predictions, strict=True)), file.name, *outputs)
    say(
        f"{len(turns):,} "
        f"turns{' (a model trained on synthetic data)' * model.synthetic}. Wrote {', '.join(map(str, outputs))}"
    )
