"""The page shows and plays what the pipeline decodes, and helps to find and transcribe speech."""

from base64 import b64decode

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import media
from annotating import Client, Tab, app, ingested, serving
from browsers import in_both_browsers
from emofuse.prepare import sampling

VIDEOS = {
    "late.mp4": "-c copy -output_ts_offset 3",
    "late.mkv": "-c copy -output_ts_offset 3",
    "reordered.avi": "-c:v mpeg4 -bf 3 -q:v 3 -c:a mp3",
    "h264.avi": "-c:v libx264 -bf 3 -g 24 -c:a pcm_s16le",
    "hevc.mp4": "-c:v libx265 -preset ultrafast -x265-params log-level=none",
    "unusual.nut": "-c copy",
    "prores.mov": "-c:v prores -c:a pcm_s16be",
    "ntsc.ts": "-vf setpts=N*1001/30000/TB -r 30000/1001 -c:v mpeg2video -q:v 3 -bf 2",
    "uneven.webm": "-vf select='not(mod(n,7))+not(mod(n,3))' -fps_mode vfr -c:v libvpx -deadline realtime",
}
SOUNDS = ("sound.aiff", "sound.wma")
# Notes the sound that the page hands to the browser.
LISTEN = """
    window.heard = [];
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (when, offset, seconds) {
        const rate = this.buffer.sampleRate, samples = this.buffer.getChannelData(0);
        const [first, last] = [offset, offset + seconds].map((time) => Math.round(time * rate));
        heard.push({when, samples: [...samples.slice(first, last)]});
        start.call(this, when, offset, seconds);
    };
"""


@pytest.fixture(scope="module")
def formats(tmp_path_factory, videos):
    folder = tmp_path_factory.mktemp("formats")
    for name, options in (VIDEOS | dict.fromkeys(SOUNDS, "-vn")).items():
        media.ffmpeg("-t", 8, "-i", videos / "a.mp4", *options.split(), folder / name)
    return folder


def pitch(samples):
    return np.abs(np.fft.rfft(samples, 16000)).argmax()


@in_both_browsers
def test_every_format_is_heard_and_seen_on_the_frames_that_the_pipeline_cuts(formats, browser_page):
    (formats / "manifest.csv").unlink(missing_ok=True)
    with serving(app(formats)) as address:
        tab, seen = Tab(browser_page, address), {}
        browser_page.evaluate(f"() => {{ {LISTEN} }}")
        for name in (*VIDEOS, *SOUNDS):
            browser_page.select_option("#file", name)
            tab.press("Shift+ArrowRight", "i")
            for key in ["i", *["ArrowRight"] * 4] if name in VIDEOS else ["ArrowRight"] * 15:
                tab.press(key)
                seen[name] = [*seen.get(name, []), tab.shown()]
            browser_page.evaluate("heard.length = 0")
            tab.press("o", "r")
            expect(browser_page.locator("#play-name")).to_have_text("Play")
            assert pitch(browser_page.evaluate("heard")[0]["samples"]) == pytest.approx(150, abs=3), name
            assert browser_page.is_visible("#picture") == (name in VIDEOS)
            tab.press("1")
            tab.says("Saved")
    for clip in (clip for clip in ingested(formats) if clip.video):
        cut = [media.number_of(frame) for frame in sampling.sample(formats / clip.video, 64, clip.start, clip.end)]
        assert cut == seen[clip.video] == sorted(set(cut)), clip.video


@pytest.mark.parametrize("name", VIDEOS)
def test_blocks_hold_every_frame_in_whatever_order_they_are_asked_for(formats, name):
    def frames(numbers):
        user = Client(formats, file=name)
        found = (frame for number in numbers for frame in user.get("pictures", block=number).json["frames"])
        return {
            f["time"]: media.number_of(cv2.imdecode(np.frombuffer(b64decode(f["jpeg"]), np.uint8), 1)) for f in found
        }

    raw = media.run(
        "ffmpeg", "-i", formats / name, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"
    )
    expected = [media.number_of(frame) for frame in np.frombuffer(raw, np.uint8).reshape(-1, 64, 160, 3)]
    facts = Client(formats, file=name).get("facts").json
    blocks = range(int(np.ceil(facts["seconds"] / facts["pictureBlock"])))
    forwards = frames(blocks)
    late = 2 * (name == "h264.avi")  # its last frames are due after the length that its header states
    assert [number for _, number in sorted(forwards.items())] == expected[: len(expected) - late]
    assert frames(reversed(blocks)) == forwards


@in_both_browsers
def test_a_range_plays_without_a_gap_and_stops_on_its_last_frame(tab, folder, manifest):
    manifest.write_text("video,start,end,label\na.mp4,9.6,10.5,joy\n")
    tab.reload()
    tab.page.evaluate(f"() => {{ {LISTEN} }}")
    tab.press(".")
    expect(tab.page.locator("#clock")).to_contain_text("0:10.400")
    expect(tab.page.locator("#play-name")).to_have_text("Play")
    first, second = tab.page.evaluate("heard")
    assert second["when"] - first["when"] == pytest.approx(len(first["samples"]) / 16000, abs=1e-4)
    heard = np.array(first["samples"] + second["samples"])
    assert len(heard) > 8000 and tab.shown() == 104
    assert np.corrcoef(heard, media.ffmpeg_sound(folder / "a.mp4")[168000 - len(heard) : 168000])[0, 1] > 0.99


def test_a_broken_file_says_so_and_the_message_goes_with_it(folder, browser_page):
    (folder / "c.mp4").write_text("no video")
    with serving(app(folder)) as address:
        tab = Tab(browser_page, address)
        browser_page.select_option("#file", "c.mp4")
        tab.says("c.mp4: damaged")
        tab.press("PageUp", "ArrowRight")
        assert tab.shown() == 1 and "damaged" not in tab.status.inner_text()


@pytest.fixture
def talk(tmp_path):
    """Speech at 2 s, and across the end of the detector's first block."""
    sound, words = np.zeros(140 * 16000, np.float32), media.speech(tmp_path, "Good morning, how are you today")
    for second in (2, 127):
        sound[second * 16000 :][: len(words)] = words
    media.wav(tmp_path / "talk" / "talk.wav", sound)
    return tmp_path / "talk", len(words) / 16000


@in_both_browsers
def test_speech_is_proposed_and_the_waveform_shows_it_under_its_range(talk, browser_page):
    folder, seconds = talk

    def pixel(time, height):
        script = """async ([time, height]) => {
            await new Promise(requestAnimationFrame);
            const canvas = document.getElementById("waveform");
            const [x, y] = [time / 20 * canvas.width, height * canvas.height];
            return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data];
        }"""
        return browser_page.evaluate(script, [time, height])

    with serving(app(folder)) as address:
        tab = Tab(browser_page, address)
        tab.press("n", "1", "n", "2")
        tab.says("Saved")
        tab.press("Home", "n")
        tab.says("no later speech")
        assert max(pixel(2 + n / 10, 0.4)[3] for n in range(10)) == 255  # the sound
        assert pixel(3.5, 0.03)[3] > 0 and pixel(10, 0.03)[3] == pixel(10, 0.4)[3] == 0  # the range, and silence
        box = browser_page.locator("#waveform").bounding_box()
        for begin, end in ((0.75, 0.5), (0.75, 0.6)):  # a new range, then its end
            browser_page.mouse.move(box["x"] + box["width"] * begin, box["y"] + 30)
            browser_page.mouse.down()
            browser_page.mouse.move(box["x"] + box["width"] * end, box["y"] + 30, steps=3)
            browser_page.mouse.up()
        tab.press("3")
    spans = [(clip.start, clip.end) for clip in ingested(folder)]
    assert np.allclose(spans, [(2, 2 + seconds), (10, 12), (127, 127 + seconds)], atol=0.3)


@pytest.mark.slow
def test_whisper_drafts_a_transcript_and_what_was_typed_is_kept(talk, browser_page):
    with serving(app(talk[0], transcripts={"model": "openai/whisper-tiny", "language": "en"})) as address:
        tab = Tab(browser_page, address)
        tab.press("n")
        tab.type("text", "typed")
        tab.press("w")
        expect(tab.status).to_contain_text("Check the machine's transcript", timeout=300_000)
        assert "how are you" in tab.draft()[1].lower()
        expect(browser_page.locator("#deleted")).to_contain_text("typed")
