"""The `emofuse` command. Each verb's module is imported only when it runs."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
from importlib import import_module

from emofuse.errors import ParamsError, UserError
from emofuse.progress import starting_up
from emofuse.recipes import RECIPES

STAGES = {
    "plan": ("note the params and code that decide each stage", ()),
    "ingest": ("index the corpus", ()),
    "prepare": ("decode clips into the store", ("frames", "waveforms", "transcripts")),
    "split": ("give each clip its role in each fold", ()),
    "extract": ("cache a modality's features", ("video", "audio", "text")),
    "unimodal": ("train a classifier per modality", ()),
    "fusion": ("train the cross-attention model", ()),
    "mnn": ("train the Meaningful Neural Network", ()),
    "report": ("write scores, plots and the page", ()),
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="emofuse", description="Emotion recognition from video, audio and text.")
    verbs = top.add_subparsers(dest="verb", required=True, metavar="VERB")

    def verb(name: str, summary: str, overrides: bool = False, model: bool = False) -> argparse.ArgumentParser:
        command = verbs.add_parser(name, help=summary, description=summary)
        if overrides:
            command.add_argument(
                "-S",
                dest="changes",
                action="append",
                default=[],
                metavar="PARAM=VALUE",
                help="change a param for this command only",
            )
        if model:
            command.add_argument("--model", help="a copy of a project's models folder (default: this project's)")
            command.add_argument("--transcribe", action="store_true", help="let Whisper write missing transcripts")
        return command

    def writes_table(command: argparse.ArgumentParser, default: str | None = None) -> None:
        meaning = f"where the table goes (default: {default})" if default else "also write the table there"
        command.add_argument("--out", default=default, metavar="DIR", help=f"{meaning}, as CSV, Markdown and LaTeX")
        command.add_argument("--force", action="store_true", help="replace files of the same name that differ")

    def answers_all(command: argparse.ArgumentParser) -> None:
        command.add_argument("--answer-all", action="store_true", help="label even what is unlike the training clips")

    verb("init", "make a ready project, or upgrade one").add_argument("folder", metavar="DIR")
    verb("check", "report a corpus's statistics and faults, without extracting", overrides=True)
    verb("recipe", "set params.yaml to a named recipe").add_argument("name", metavar="NAME", help=", ".join(RECIPES))
    verb("extractors", "list the extractors, and whether their weights are at hand")

    command = verb("ablate", "compare settings, with intervals and paired tests", overrides=True)
    command.add_argument(
        "what", nargs="+", metavar="WHAT", help="fusion, attention, modalities, extractors, frames, or PARAM=A,B,C"
    )
    command.add_argument(
        "--network",
        choices=("fusion", "network", "late", "mnn"),
        help="the row to compare (default: network where fusion or attention varies, and otherwise fusion)",
    )
    command.add_argument(
        "--only", metavar="A,B", help="the extractors to compare (default: all whose weights are at hand)"
    )
    writes_table(command, "ablations")
    command = verb("compare", "test whether two experiments or revisions really differ")
    command.add_argument("base", metavar="A", help="a DVC experiment, a git revision, or `workspace`")
    command.add_argument("other", metavar="B", nargs="?", default="workspace")
    writes_table(command)
    command = verb("table", "write a run's scores as a table for a paper")
    command.add_argument(
        "revision", metavar="REV", nargs="?", default="workspace", help="a DVC experiment or git revision"
    )
    writes_table(command, "tables")
    writes_table(verb("matrix", "train on each of `corpora`, and test on each", overrides=True), "tables")
    command = verb("evaluate", "score the saved model on another labelled corpus", overrides=True, model=True)
    command.add_argument("--json", action="store_true", help="end with one line in the form of metrics.json")
    writes_table(command)
    command = verb("diff", "print metric and params diffs as Markdown, and fail on a regression")
    command.add_argument("base", metavar="BASE", help="a branch or revision, fetched if the clone lacks it")
    command.add_argument(
        "--margin", type=float, default=0.02, help="by how much the chosen metric may get worse (default: 0.02)"
    )

    command = verb("predict", "label new clips or texts", overrides=True, model=True)
    command.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="video or audio, whose transcript is the .txt of the same name; or a folder, or a manifest",
    )
    command.add_argument(
        "--text", action="append", default=[], help="a text to label or, once for each FILE, its transcript"
    )
    command.add_argument(
        "--reference",
        action="append",
        metavar="FILE",
        help="an unlabelled clip of the speaker to adapt to, or a folder or manifest of them; may be repeated",
    )
    answers_all(command)
    form = command.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="one object a line")
    form.add_argument("--csv", action="store_true")
    command = verb("timeline", "label a long recording, turn by turn", model=True)
    command.add_argument("file", metavar="FILE")
    command.add_argument("--subtitles", metavar="FILE", help="SRT, WebVTT or ASS (default: cut by speech activity)")
    command.add_argument("--encoding", default="utf-8", help="of the subtitles")
    command.add_argument("--speakers", type=int, metavar="N", help="how many there are to adapt to (default: a guess)")
    answers_all(command)
    for option, seconds, meaning in (
        ("--min-turn", 1.0, "shorter speech joins a neighbouring turn"),
        ("--min-pause", 0.5, "a shorter pause does not end a turn"),
        ("--max-turn", 15.0, "longer speech is cut at its clearest pause"),
    ):
        command.add_argument(option, type=float, default=seconds, metavar="SECONDS", help=f"{meaning} ({seconds:g})")
    command.add_argument("--out", metavar="PREFIX", help="writes PREFIX.csv, .vtt and .png (default: NAME.emotions)")
    command.add_argument("--force", action="store_true", help="replace files of the same name that differ")
    command = verb("annotate", "label ranges of a folder's videos in a local page")
    command.add_argument("folder", metavar="FOLDER")
    command.add_argument("--classes", metavar="A,B", help="default: the manifest's labels, or anger,fear,joy,sadness")
    command.add_argument(
        "--annotator", metavar="NAME", help="keep this person's labels apart; the label is the majority's"
    )
    command.add_argument("--port", type=int, default=8765, help="0 takes any free one")

    command = verb("cache", "show the store's size, or prune it")
    command.add_argument("action", nargs="?", choices=("prune",))
    command.add_argument("groups", nargs="*", metavar="NAME", help="prune only these, as `emofuse cache` lists them")
    command.add_argument(
        "--days", type=float, help="prune what was unused for this long (default: 30, or 0 with a NAME)"
    )

    for name, (summary, parts) in STAGES.items():
        command = verb(name, f"stage: {summary}")
        if parts:
            command.add_argument("part", choices=parts)
    return top


def _how_to_undo(error: UserError, verb: str) -> str:
    """`plan` and `ingest` check the params, and DVC names the experiment that they run in."""
    if not (isinstance(error, ParamsError) or (verb in ("plan", "ingest") and "DVC_EXP_NAME" in os.environ)):
        return ""
    from emofuse.experiments.revisions import is_modified
    from emofuse.project import Project

    project = Project.find()
    if project.workspace != project.root or not is_modified(project, "params.yaml"):
        return ""
    return (
        "\nWhat `dvc exp run -S` sets stays in params.yaml, even if the run fails. Correct it there or with "
        "another -S, or undo all changes since the last commit: git checkout HEAD -- params.yaml"
    )


def main() -> None:
    arguments = parser().parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # labels may be Bangla under any locale
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    atexit.register(gc.freeze)  # or the exit spends a second collecting torch's modules
    try:
        with starting_up():
            command = import_module(f"emofuse.commands.{'stage' if arguments.verb in STAGES else arguments.verb}")
        command.run(arguments)
    except UserError as error:
        sys.exit(f"emofuse: {error}{_how_to_undo(error, arguments.verb)}")
    except KeyboardInterrupt:
        print("emofuse: interrupted. Finished work is kept for the next run.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except ModuleNotFoundError as error:
        sys.exit(
            f"emofuse: {sys.executable} lacks {error.name}. Activate the project's environment: . .venv/bin/activate"
        )
    except OSError as error:
        remedy = (
            "Free some space, perhaps with `emofuse cache prune`, and run again."
            if error.errno in (errno.ENOSPC, errno.EDQUOT)
            else "Fix that and run again."
        )
        sys.exit(f"emofuse: {error}. {remedy}")
