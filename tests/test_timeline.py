import re
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

import emofuse
import media
from emofuse.errors import UserError
from emofuse.inference import fonts, segments, timeline
from emofuse.inference.utterances import Prediction, Utterance
from emofuse.prepare import activity
from projects import command
from studies import feature_project, write_corpus

SUBTITLES = (
    "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\nANN: <i>furious</i>\r\nrage\r\n\r\n"
    "2\r\n00:00:03,000 --> 00:00:04,500\r\nsad tears & gloom\r\n"
)


@pytest.fixture
def run(trained, tmp_path, monkeypatch):
    pause = np.zeros(16000)
    media.wav(tmp_path / "talk.wav", np.concatenate([pause, media.voice(1, 125), pause, media.voice(1.5, 425), pause]))
    (tmp_path / "talk.srt").write_text(SUBTITLES, "utf-8", newline="")
    return lambda *options: command(monkeypatch, tmp_path, "timeline", *options, "--model", trained.project.models)


def test_subtitles_become_a_timeline(run, tmp_path):
    assert run("talk.wav", "--subtitles", "talk.srt") is None
    assert [
        (float(row["start"]), float(row["end"]), row["speaker"], row["text"], row["label"], row["text_label"])
        for row in media.read_csv(tmp_path / "talk.emotions.csv")
    ] == [(1, 2, "Ann", "furious rage", "anger", "anger"), (3, 4.5, "", "sad tears & gloom", "sadness", "sadness")]
    header = (tmp_path / "talk.emotions.csv").read_text().splitlines()[0].split(",")
    assert len(set(header)) == len(header)
    assert (tmp_path / "talk.emotions.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(
        r"00:00:03.000 --> 00:00:04.500\n\[sadness \d+%\] sad tears &amp; gloom",
        (tmp_path / "talk.emotions.vtt").read_text(),
    )


def test_a_users_file_of_the_same_name_is_kept_unless_forced(run, tmp_path):
    (tmp_path / "talk.vtt").write_text("mine")
    for _ in range(2):
        assert run("talk.wav", "--subtitles", "talk.srt", "--out", "talk") is None
    assert (tmp_path / "talk.vtt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.glob("talk-*")) == ["talk-2.csv", "talk-2.png", "talk-2.vtt"]
    assert "would replace the subtitles" in run("talk.wav", "--subtitles", "talk.vtt", "--out", "talk", "--force")
    assert run("talk.wav", "--subtitles", "talk.srt", "--out", "talk", "--force") is None
    assert (tmp_path / "talk.vtt").read_text().startswith("WEBVTT")


@pytest.mark.parametrize(("gain", "music"), [(1, 0), (0.01, 0), (1, 0.03)])
def test_twelve_sentences_are_twelve_turns(run, tmp_path, gain, music):
    """Each has a pause at its comma, and every third is longer than 5 s."""
    pieces, edges, pause = [], [], np.zeros(16000)
    for number in range(12):
        more = " and then it went back along the river to the old mill" * (number % 3 == 0)
        pieces += [pause, media.speech(tmp_path, f"Well, bus number {number + 20} came late again{more}.")]
        edges += [sum(map(len, pieces[:-1])) / 16000, sum(map(len, pieces)) / 16000]
    sound = np.concatenate([*pieces, pause])
    chord = sum(np.sin(2 * np.pi * pitch * np.arange(len(sound)) / 16000) for pitch in (262, 330, 392))
    media.wav(tmp_path / "long.wav", gain * sound + music * chord)
    assert run("long.wav") is None
    rows = media.read_csv(tmp_path / "long.emotions.csv")
    assert [float(row[edge]) for row in rows for edge in ("start", "end")] == pytest.approx(edges, abs=0.35)


def test_loud_sound_that_is_not_speech_gives_no_turns(run, tmp_path):
    bursts = np.random.default_rng(0).normal(0, 0.2, 96000) * (np.arange(96000) // 16000 % 2)
    media.wav(tmp_path / "noise.wav", bursts)
    assert "No speech" in run("noise.wav")
    assert "--max-turn" in run("talk.wav", "--max-turn", 0)


def test_turns_keep_to_their_least_and_greatest_lengths():
    def turns(*speech, min_turn=1, min_pause=0.5, max_turn=15):
        times = np.arange(0, 40, activity.STEP)
        probabilities = sum((start <= times) & (times < end) for start, end in speech)
        return np.ravel(activity.turns(probabilities, min_turn, min_pause, max_turn))

    assert turns((1, 3), (3.3, 5), (6, 8)) == pytest.approx([1, 5, 6, 8], abs=0.15)
    assert turns((1, 3), (3.3, 5), min_pause=0.2) == pytest.approx([1, 3, 3.3, 5], abs=0.15)
    assert turns((1, 3), (3.9, 4.3), (4.9, 7)) == pytest.approx([1, 3, 3.9, 7], abs=0.15)
    assert turns((1, 3), (10, 10.5), (20, 20.05)) == pytest.approx([1, 3, 10, 10.5], abs=0.15)
    assert turns((1, 12), (12.2, 25)) == pytest.approx([1, 12, 12, 25], abs=0.15)


def test_a_browser_recording_with_no_sound_is_cut_into_windows(tmp_path):
    path = media.write(tmp_path / "a.webm", [media.numbered(0)] * 120, video="libvpx", options={"live": "1"})
    turns = segments.from_speech(path, segments.length(path), 1, 0.5, 15)
    assert [turn.end for turn in turns] == pytest.approx([5, 10, 12], abs=0.11)


@pytest.mark.parametrize("installed", [True, False])
def test_the_plot_draws_no_missing_glyphs(monkeypatch, capsys, installed):
    classes = ["আনন্দ", "ভয়", "joy"]
    if not installed:
        monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    elif fonts.covering("".join(classes))[1]:
        pytest.skip("needs a Bangla font")
    model = SimpleNamespace(task="classification", classes=classes, columns=[], cells=lambda prediction: [])
    turns = [(Utterance(start=0, end=2), Prediction("joy", dict.fromkeys(classes, 1 / 3)))]
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
        timeline.render(model, turns, "কথা.mp4")
    assert ("No installed font" in capsys.readouterr().err) != installed


def cues(tmp_path, content):
    (tmp_path / "subtitles").write_text(content, "utf-8")
    turns = segments.from_subtitles(tmp_path / "a.mp4", tmp_path / "subtitles", "utf-8")
    return [(turn.start, turn.end, turn.speaker, turn.text) for turn in turns]


def test_webvtt_gives_only_what_is_spoken(tmp_path):
    content = """WEBVTT - a talk
Kind: captions

STYLE
::cue { color: lime }

NOTE checked from 00:00:01.000 to 00:00:09.000

opening
00:01.000 --> 00:02.500 align:start
<v.loud মিনা>Look: a &lt;b&gt;</v>

NOTE
a remark

second cue
00:03.000 --> 00:05.000
One<00:00:03.500><c> by</c><00:00:04.000><c> one</c> if x < y and z > w

00:06.000 --> 00:07.000
<v Ann>Ready?
<v Bo>Yes.
"""
    assert cues(tmp_path, content) == [
        (1, 2.5, "মিনা", "Look: a <b>"),
        (3, 5, "", "One by one if x < y and z > w"),
        (6, 7, "Ann", "Ready?"),
        (6, 7, "Bo", "Yes."),
    ]


def test_rolling_lines_count_once_and_real_repeats_stay(tmp_path):
    shown = [
        ("00.000", "01.990", " \nwe<00:00:00.500><c> set</c><00:00:01.000><c> out</c>"),
        ("01.990", "02.000", "we set out\n "),
        ("02.000", "03.990", "we set out\nat<00:00:02.500><c> dawn</c>"),
        ("03.990", "04.000", "at dawn\n "),
        ("04.000", "05.000", "at dawn\nhurry"),
        ("07.000", "08.000", "No!"),
        ("08.000", "09.000", "No!"),
    ]
    content = "WEBVTT\n\n" + "\n\n".join(f"00:00:{start} --> 00:00:{end}\n{text}" for start, end, text in shown)
    assert [(start, text) for start, _, _, text in cues(tmp_path, content)] == [
        (0, "we set out"),
        (2, "at dawn"),
        (4, "hurry"),
        (7, "No!"),
        (8, "No!"),
    ]


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("typed", "spoken"),
    [
        ("The year was\n1971", "The year was 1971"),
        ("42", "42"),
        ("<c.red>it&#39;s</c> R&amp;D, or R&D", "it's R&D, or R&D"),
        ("x < y but z > w", "x < y but z > w"),
        ('{\\an8}<font color="red">a {set}</font> in C:\\new', "a {set} in C:\\new"),
        ("from 00:10:00,000 to 00:20:00,000", "from 00:10:00,000 to 00:20:00,000"),
    ],
)
def test_srt_words_stay_whole(tmp_path, typed, spoken, numbered):
    blocks = (f"{n}\n" * numbered + f"00:00:0{2 * n},000 --> 00:00:0{2 * n + 1},000\n{typed}\n" for n in (1, 2))
    assert cues(tmp_path, "\n".join(blocks)) == [(2, 3, "", spoken), (4, 5, "", spoken)]


ASS = """[Script Info]
ScriptType: v4.00+

[V4+ Styles]

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,a note
Dialogue: 0,0:00:01.00,0:00:02.00,Default,Ann,0,0,0,,{\\blur3}Well,\\Nhello
Dialogue: 1,0:00:01.00,0:00:02.00,Default,Ann,0,0,0,,{\\i1}Well,\\Nhello
Dialogue: 0,0:00:03.00,0:00:04.00,Default,Bo,0,0,0,,Bye
"""


def test_ass_gives_each_line_once(tmp_path):
    assert cues(tmp_path, ASS) == [(1, 2, "Ann", "Well, hello"), (3, 4, "Bo", "Bye")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((ASS[:-cut], "cut off") for cut in (8, 27, 40)),
        (ASS.replace("0:00:03.00", "soon"), "damaged"),
        (SUBTITLES[: SUBTITLES.index("04,500")].replace("\r", ""), "times"),
        ("WEBVTT\n", "no cues"),
        ("Dear diary", "not SRT"),
    ],
)
def test_broken_subtitles_get_a_clear_line(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        cues(tmp_path, content)


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_captions_and_plots_suit_the_task(task, tmp_path, tmp_path_factory):
    model = emofuse.load_model(feature_project(tmp_path_factory, task).project.models)
    features = list(write_corpus(tmp_path, task, seed=3)[1].values())[:12]
    turns = [Utterance(start=3 * n, end=3 * n + 2.5, features=own) for n, own in enumerate(features)]
    turns.append(Utterance(start=40, end=41))
    predictions = model.predict_many(turns)
    contents = timeline.render(model, list(zip(turns, predictions, strict=True)), "talk.mp4")
    (tmp_path / "plot.png").write_bytes(contents["png"])
    captions = re.findall(r"\[(.*)\]", contents["vtt"].decode())
    assert len(captions) == 12 and len(contents["csv"].splitlines()) == 14
    axes = timeline._plot(model, list(zip(turns, predictions, strict=True)), "").axes
    if task == "regression":
        assert captions[0].startswith(f"valence {predictions[0].values['valence']:.2f} ± ")
        band = axes[1].patches[0]
        assert (band.get_y(), band.get_y() + band.get_height()) == pytest.approx(predictions[0].intervals["arousal"])
    else:
        assert captions[0] == "none" and re.fullmatch(r"anger \d+%, joy \d+%", captions[3])
        solid = sum(bar.get_facecolor()[3] == 1 for bar in axes[0].patches)
        assert solid == "".join(captions).count("%")
