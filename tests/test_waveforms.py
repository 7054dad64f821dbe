import numpy as np
import pytest

import media
from emofuse.errors import AbsentError, UnusableError
from emofuse.prepare import activity, waveforms
from emofuse.settings.preparation import WaveformSettings


def prepare(path, start=None, end=None, **settings):
    return waveforms.unpack(waveforms.prepare(path, WaveformSettings(**settings), start, end))


@pytest.mark.parametrize(("seconds", "real"), [(0.05, 800), (2, 32000), (9, 80000)])
def test_sound_is_standardised_and_its_real_length_kept(tmp_path, seconds, real):
    sound = prepare(media.wav(tmp_path / "a.wav", media.voice(seconds) + 0.1))
    assert (len(sound.samples), len(sound.padded)) == (real, 80000)
    assert (sound.samples.mean(), sound.samples.std()) == pytest.approx((0, 1), abs=1e-4)
    assert not sound.padded[real:].any()


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_s16le", 8000, "mono"),
        ("a.wav", "pcm_s24le", 44100, "stereo"),
        ("a.wav", "pcm_f32le", 48000, "5.1"),
        ("a.mp3", "libmp3lame", 44100, "mono"),
        ("a.flac", "flac", 48000, "mono"),
        ("a.opus", "libopus", 48000, "mono"),
    ],
)
def test_the_same_speech_in_any_format(tmp_path, name, codec, rate, layout):
    gains = {"mono": [1], "stereo": [1, 1], "5.1": [0, 0, 1, 0, 0, 0]}[layout]
    path = media.write(
        tmp_path / name, sound=np.outer(gains, media.voice(rate=rate)), audio=codec, rate=rate, layout=layout
    )
    plain = prepare(media.wav(tmp_path / "plain.wav", media.voice()))
    assert np.corrcoef(prepare(path).samples[:15000], plain.samples[:15000])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.m4a", "aac"), ("a.mp3", "libmp3lame")]
)
def test_a_span_is_cut_from_the_right_place(tmp_path, name, codec):
    sound = np.concatenate([media.voice(1, 100 + 11 * second) for second in range(30)])
    cut = prepare(media.write(tmp_path / name, sound=sound, audio=codec), 20.25, 21.75, gating=0).samples
    assert len(cut) == 24000
    assert np.corrcoef(cut, sound[324000:348000])[0, 1] > 0.98


def test_stronger_gating_leaves_less_noise(tmp_path):
    sound = np.concatenate([np.zeros(16000), media.voice(0.5), np.zeros(16000)]) + np.random.default_rng(0).normal(
        0, 0.02, 40000
    )
    path = media.wav(tmp_path / "a.wav", sound)
    none, half, full = (prepare(path, gating=strength).samples[2000:12000].std() for strength in (0, 0.5, 1))
    assert none > half > full


def test_digital_silence_inside_a_clip_stays_finite(tmp_path):
    assert np.isfinite(
        prepare(media.wav(tmp_path / "a.wav", np.pad(media.voice(0.3), (60000, 0))), gating=1).samples
    ).all()


def test_silence_and_a_missing_track_are_absent(tmp_path):
    with pytest.raises(AbsentError, match="silence"):
        prepare(media.wav(tmp_path / "a.wav", np.zeros(8000)))
    with pytest.raises(AbsentError, match="no sound track"):
        prepare(media.write(tmp_path / "a.mp4", [media.numbered(0)] * 3))


def test_broken_files_name_their_cause(tmp_path):
    whole = media.wav(tmp_path / "a.wav", media.voice()).read_bytes()
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    for content, cause in (
        (b"", "empty"),
        (whole[:9000], "truncated"),
        (pointer, "git lfs pull"),
        (b"hello" * 99, "damaged"),
    ):
        (tmp_path / "a.wav").write_bytes(content)
        with pytest.raises(UnusableError, match=cause):
            prepare(tmp_path / "a.wav")


def test_speech_is_found_between_pauses_and_cut_when_long():
    hiss = np.random.default_rng(0).normal(0, 0.002, 16000 * 14)
    sound = hiss + np.concatenate([np.zeros(16000), media.voice(2), np.zeros(32000), media.voice(8), np.zeros(16000)])
    spans = activity.speech_spans(activity.levels(np.array_split(sound, 77)), longest=5)
    assert spans[0] == pytest.approx((1, 3), abs=0.15)
    assert (spans[1][0], spans[-1][1]) == pytest.approx((5, 13), abs=0.15)
    assert all(end - start <= 5 for start, end in spans)
    assert activity.speech_spans(activity.levels([hiss]), longest=5) == []
