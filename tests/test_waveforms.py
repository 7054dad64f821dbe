import av
import noisereduce
import numpy as np
import pytest
from scipy.signal import correlate

import media
from emofuse.errors import AbsentError, UnusableError
from emofuse.prepare import waveforms
from emofuse.prepare.gating import gate
from emofuse.prepare.media import describe
from emofuse.prepare.sound import Track
from emofuse.settings.preparation import WaveformSettings


def prepare(path, start=None, end=None, **settings):
    return waveforms.unpack(waveforms.prepare(path, WaveformSettings(**settings), start, end))


def notes(path, **settings):
    return waveforms.prepare(path, WaveformSettings(**settings), None, None).notes


def scale(seconds):
    """A new pitch every second."""
    return np.concatenate([media.voice(1, 100 + 11 * second) for second in range(seconds)])


def seconds_heard(sound):
    """Which second of `scale` each second of the sound is, by its lowest harmonic."""
    spectra = np.abs(np.fft.rfft(sound[: len(sound) // 16000 * 16000].reshape(-1, 16000)))
    return np.round((spectra.argmax(1) - 100) / 11).astype(int).tolist()


def likeness(sound, source):
    """The correlation where `source` fits best."""
    place = correlate(sound, source, "valid").argmax()
    return np.corrcoef(sound[place : place + len(source)], source)[0, 1]


@pytest.mark.parametrize(("seconds", "real"), [(0.05, 800), (2, 32000), (9, 144000)])
def test_sound_is_standardised_and_its_real_length_kept(tmp_path, seconds, real):
    sound = prepare(media.wav(tmp_path / "a.wav", media.voice(seconds) + 0.1))
    assert len(sound.samples) == real
    assert (sound.samples.mean(), sound.samples.std()) == pytest.approx((0, 1), abs=1e-4)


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
    path = media.ffmpeg("-i", media.wav(tmp_path / "source.wav", sound), "-c:a", codec, tmp_path / name)
    cut = prepare(path, 20.25, 21.75, gating=0).samples
    assert len(cut) == 24000
    assert np.corrcoef(cut, sound[324000:348000])[0, 1] > 0.98


def test_stronger_gating_leaves_less_noise(tmp_path):
    sound = np.concatenate([np.zeros(16000), media.voice(0.5), np.zeros(16000)]) + np.random.default_rng(0).normal(
        0, 0.02, 40000
    )
    path = media.wav(tmp_path / "a.wav", sound)
    none, half, full = (prepare(path, gating=strength).samples[2000:12000].std() for strength in (0, 0.5, 1))
    assert none > half > full


@pytest.mark.parametrize(("samples", "strength"), [(300, 1), (16_000, 0.5), (50_001, 1)])
def test_gating_is_that_of_noisereduce(samples, strength):
    noise = np.random.default_rng(0).normal(0, 0.02, samples)
    sound = (np.pad(media.voice(0.5), (100, 50_000))[:samples] + noise).astype(np.float32)
    theirs = noisereduce.reduce_noise(sound, 16_000, prop_decrease=strength, padding=4096, chunk_size=None)
    np.testing.assert_allclose(gate(sound, strength), theirs, atol=1e-5 * np.abs(sound).max())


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


def test_all_of_a_clip_is_heard(tmp_path):
    path = media.wav(tmp_path / "a.wav", scale(60))
    assert seconds_heard(prepare(path).samples) == list(range(60))
    assert notes(path, gating=0)["seconds_unheard"] == 0


def test_a_set_length_keeps_the_beginning_and_says_what_is_unheard(tmp_path):
    path = media.wav(tmp_path / "a.wav", scale(9))
    assert seconds_heard(prepare(path, seconds=5).samples) == [0, 1, 2, 3, 4]
    said = notes(path, seconds=5)
    assert (said["seconds_unheard"], said["facts"]["seconds"]) == (4, 9)
    assert "only the first 5 s" in said["problems"][0]


@pytest.mark.parametrize(("name", "codec", "options"), [("a.wav", "pcm_s16le", None), ("a.mka", "flac", {"live": "1"})])
def test_past_the_limit_excerpts_span_the_clip(tmp_path, name, codec, options):
    path = media.write(tmp_path / name, sound=scale(115), audio=codec, options=options)
    prepared = waveforms.prepare(path, WaveformSettings(gating=0), None, None)
    assert seconds_heard(waveforms.unpack(prepared).samples) == [second for second in range(115) if second % 10 < 5]
    assert prepared.notes["seconds_unheard"] == pytest.approx(55, abs=0.1)
    assert "115 s long" in prepared.notes["problems"][0]


@pytest.mark.parametrize("hiss", [0, 0.001])
def test_speech_after_a_long_quiet_is_heard_without_the_wait(tmp_path, hiss):
    words = media.speech(tmp_path, "We waited a long while for this")
    sound = np.pad(words, (6 * 16000, 3 * 16000))
    path = media.wav(tmp_path / "a.wav", sound + np.random.default_rng(0).normal(0, hiss, len(sound)))
    heard = prepare(path, gating=0).samples
    assert likeness(heard, words[800:-800]) > 0.99
    assert len(heard) < len(words) + 1.1 * 16000
    assert notes(path)["problems"] == []


def test_a_soft_opening_is_not_taken_for_quiet(tmp_path):
    sound = np.concatenate([0.02 * media.speech(tmp_path, "Come closer, and listen well", "en+whisper"), media.voice()])
    assert len(prepare(media.wav(tmp_path / "a.wav", sound)).samples) == len(sound)


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "aac"), ("a.mkv", "flac")])
def test_sound_is_placed_by_its_timestamps(tmp_path, name, codec):
    source = media.wav(tmp_path / "a.wav", scale(9))
    track = Track(media.ffmpeg("-i", source, "-af", "aselect='not(between(t,2,4))'", "-c:a", codec, tmp_path / name))
    whole = track.read()
    assert [seconds_heard(whole)[second] for second in (0, 1, 4, 5, 6, 7, 8)] == [0, 1, 4, 5, 6, 7, 8]
    assert not whole[40000:60000].any()
    assert [seconds_heard(track.read(start, start + 1)) for start in (1, 5, 7)] == [[1], [5], [7]]
    assert seconds_heard(track.read(3, 6))[1:] == [4, 5]
    assert not track.read(2.6, 3.4).any()


def test_sound_that_starts_after_the_picture_keeps_its_place(tmp_path):
    picture = media.write(tmp_path / "a.mp4", [media.numbered(0)] * 50)
    inputs = ("-i", picture, "-itsoffset", 2, "-i", media.wav(tmp_path / "a.wav", scale(3)))
    track = Track(media.ffmpeg(*inputs, "-c", "copy", tmp_path / "a.mkv"))
    assert seconds_heard(track.read())[2:] == seconds_heard(track.read(1, 5))[1:] == [0, 1, 2]


@pytest.mark.parametrize("right", [-1, -0.9])
def test_an_inverted_channel_does_not_cancel_the_speech(tmp_path, right):
    hiss = np.random.default_rng(0).normal(0, 0.005, (2, 32000))
    path = media.wav(tmp_path / "a.wav", np.outer([1, right], media.voice(2)) + hiss * (right > -1), layout="stereo")
    assert likeness(prepare(path, gating=0).samples, media.voice(2)) > 0.99


@pytest.mark.parametrize(("flags", "played"), [(("0", "default"), 1), (("default", "0"), 0)])
def test_the_default_track_is_played_and_listed(tmp_path, flags, played):
    tracks = [media.wav(tmp_path / f"{number}.wav", media.voice(1, 100 + 11 * number)) for number in range(2)]
    options = ("-map", 0, "-map", 1, "-disposition:a:0", flags[0], "-disposition:a:1", flags[1], "-c", "copy")
    path = media.ffmpeg("-i", tracks[0], "-i", tracks[1], *options, tmp_path / "a.mkv")
    assert seconds_heard(prepare(path).samples) == [played]
    assert f"2 sound tracks; track {played + 1} is used" in notes(path)["problems"][0]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("mp3", "joined"), ("ts", "joined"), ("ogg", "joined"), ("mp3", "zeros"), ("flac", "zeros"), ("aac", "hole")],
)
def test_a_bad_packet_costs_one_packet(tmp_path, suffix, damage):
    whole = media.ffmpeg("-i", media.wav(tmp_path / "a.wav", scale(4)), tmp_path / f"a.{suffix}").read_bytes()
    middle = len(whole) // 2
    damaged = {
        "joined": whole * 2,
        "zeros": whole + bytes(9000),
        "hole": whole[:middle] + bytes(90) + whole[middle + 90 :],
    }
    (path := tmp_path / f"b.{suffix}").write_bytes(damaged[damage])
    assert seconds_heard(np.pad(prepare(path, gating=0).samples, (0, 4000))) == [0, 1, 2, 3] * (
        1 + (damage == "joined")
    )


def test_a_change_of_rate_and_channels_midway(tmp_path):
    source = media.wav(tmp_path / "a.wav", scale(2))
    parts = [
        media.ffmpeg("-i", source, "-ar", rate, "-ac", n, tmp_path / f"{n}.ts") for n, rate in ((1, 32000), (2, 48000))
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert seconds_heard(Track(tmp_path / "a.ts").read()) == [0, 1, 0, 1]


def test_a_length_that_the_header_lacks_or_guesses_is_measured(tmp_path):
    live = media.write(tmp_path / "a.webm", [media.numbered(0)] * 37, video="libvpx", options={"live": "1"})
    assert describe(live, None, None, picture=True)["seconds"] == pytest.approx(3.7, abs=0.11)
    assert describe(live, 1, 9, picture=False)["seconds"] == pytest.approx(2.7, abs=0.11)
    source = media.wav(tmp_path / "a.wav", np.pad(scale(5), (80000, 0)))
    varying = media.ffmpeg("-i", source, "-q:a", 0, "-write_xing", 0, tmp_path / "a.mp3")
    assert describe(varying, None, None, picture=False)["seconds"] == pytest.approx(10, abs=0.15)


def test_sound_with_no_voice_is_listed_and_never_masked(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, 48000)
    chord = sum(np.sin(2 * np.pi * pitch * np.arange(48000) / 16000) for pitch in (262, 330, 392)) / 9
    for sound in (noise, chord):
        said = notes(media.wav(tmp_path / "a.wav", sound))
        assert (said["no_voice"], said["length"]) == (1, 48000)
        assert "no voice" in said["problems"][0]
    words = media.speech(tmp_path, "Somebody is speaking now")
    for sound in (words, 0.003 * words, np.concatenate([4 * chord, words])):
        assert notes(media.wav(tmp_path / "a.wav", sound))["no_voice"] == 0


def test_ordinary_stereo_is_mixed_exactly_as_ffmpeg_mixes_it(tmp_path):
    stereo = np.stack([media.voice(1, 150, 44100), media.voice(1, 210, 44100)])
    path = media.wav(tmp_path / "a.wav", stereo, rate=44100, layout="stereo")
    with av.open(path) as file:
        resampler = av.AudioResampler("flt", "mono", 16000)
        blocks = [block for frame in (*file.decode(audio=0), None) for block in resampler.resample(frame)]
    assert np.array_equal(Track(path).read(), np.hstack([block.to_ndarray()[0] for block in blocks]))
