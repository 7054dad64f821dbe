import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.data import astronaut

import media
from emofuse import limits
from emofuse.errors import AbsentError, UnusableError
from emofuse.prepare import frames, sampling
from emofuse.settings.preparation import FrameSettings


def numbers(path, count=5, start=None, end=None):
    return [media.number_of(frame) for frame in sampling.sample(path, count, start, end)]


def counting(path, total, **options):
    return media.write(path, [media.numbered(number) for number in range(total)], **options)


@given(st.integers(1, 5000), st.integers(1, 64))
def test_frame_numbers_follow_equation_1(total, count):
    window = max(int(np.floor(total / count)), 1)
    assert sampling.frame_numbers(total, count) == [step * window for step in range(min(count, total))]


FORMATS = [
    ("mp4", "libx264"),
    ("mkv", "libx264"),
    ("webm", "libvpx"),
    ("webm", "libvpx-vp9"),
    ("flv", "flv"),
    ("avi", "mpeg4"),
    ("avi", "libx264"),
    ("ts", "libx264"),
]


@pytest.mark.parametrize(("suffix", "codec"), FORMATS)
def test_frames_show_their_own_numbers(tmp_path, suffix, codec):
    path = counting(tmp_path / f"a.{suffix}", 103, video=codec)
    assert numbers(path) == [0, 20, 40, 60, 80]
    assert numbers(path, 10) == list(range(0, 100, 10))
    if (suffix, codec) != ("avi", "libx264"):  # AVI has no display times for reordered frames
        assert numbers(path, 5, 5.3, 6.8) == [53, 56, 59, 62, 65]


def test_a_variable_frame_rate_counts_real_frames(tmp_path):
    assert numbers(counting(tmp_path / "a.mkv", 20, stamps=[n * n for n in range(20)])) == [0, 4, 8, 12, 16]


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_a_browser_recording_has_no_index_count_or_duration(tmp_path, codec):
    assert numbers(counting(tmp_path / "a.webm", 103, video=codec, options={"live": "1"})) == [0, 20, 40, 60, 80]


def test_a_clip_of_fewer_frames_gives_what_it_has(tmp_path):
    assert numbers(counting(tmp_path / "a.mp4", 2)) == [0, 1]


def test_a_rotation_tag_is_applied(tmp_path):
    sideways = np.ascontiguousarray(np.rot90(media.numbered(37)))
    assert numbers(media.write(tmp_path / "a.mp4", [sideways] * 5, rotation=-90)) == [37] * 5


def ffmpeg_frame(path):
    return np.asarray(Image.open(media.ffmpeg("-i", path, "-frames:v", 1, path.with_suffix(".png"))).convert("RGB"))


def difference(frame, expected):
    assert frame.shape == expected.shape
    return np.abs(frame.astype(float) - expected).mean()


@pytest.mark.parametrize(
    "matrix",
    [
        *[(a, 0, 0, d) for a in (1, -1) for d in (1, -1)],
        *[(0, b, c, 0) for b in (1, -1) for c in (1, -1)],
        (0.94, 0.342, -0.342, 0.94),
    ],
)
def test_the_display_matrix_is_applied_as_ffmpeg_does(tmp_path, matrix):
    path = media.write(tmp_path / "a.mp4", [astronaut()[:256:2, 64:448:2]] * 2)
    content = bytearray(path.read_bytes())
    a, b, c, d = (round(65536 * value) for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    assert difference(sampling.sample(path, 1)[0], ffmpeg_frame(path)) < 3


@pytest.mark.parametrize(("matrix", "levels"), [("bt709", "tv"), ("bt709", "pc"), ("smpte170m", "pc")])
def test_the_colour_matrix_and_range_are_read(tmp_path, matrix, levels):
    Image.fromarray(source := astronaut()[::4, ::4]).save(tmp_path / "a.png")
    convert = f"scale=out_color_matrix={matrix}:out_range={levels},format=yuv444p"
    tags = ("-colorspace", matrix, "-color_range", levels, "-c:v", "ffv1")
    path = media.ffmpeg("-i", tmp_path / "a.png", "-vf", convert, *tags, tmp_path / "a.mkv")
    assert difference(sampling.sample(path, 1)[0], source) < 1


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_has_the_colours_of_its_sdr_source(tmp_path, transfer):
    Image.fromarray(source := astronaut()[:400]).save(tmp_path / "a.png")
    convert = f"zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv444p10le"
    path = media.ffmpeg("-i", tmp_path / "a.png", "-vf", convert, "-c:v", "ffv1", tmp_path / "a.mkv")
    assert difference(sampling.sample(path, 1)[0], source) < 6 < difference(ffmpeg_frame(path), source) / 2


def test_the_default_picture_track_is_used(tmp_path):
    one, two = (media.write(tmp_path / f"{number}.mp4", [media.numbered(number)] * 2) for number in (1, 2))
    options = ("-map", 0, "-map", 1, "-disposition:v:0", 0, "-disposition:v:1", "default", "-c", "copy")
    assert numbers(media.ffmpeg("-i", one, "-i", two, *options, tmp_path / "a.mkv")) == [2, 2]


def test_a_damaged_frame_does_not_cost_the_clip(tmp_path):
    path = counting(tmp_path / "a.mov", 11, video="png", pixels="rgb24")
    path.write_bytes(path.read_bytes().replace(b"\x89PNG", b"junk", 1))
    assert numbers(path) == [1, 3, 5, 7, 9]


def test_a_browser_recording_has_its_real_length(tmp_path):
    path = counting(tmp_path / "a.webm", 42, video="libvpx", options={"live": "1"})
    facts = frames.prepare(path, FrameSettings(crop_faces=False), None, None).notes["facts"]
    assert facts["seconds"] == pytest.approx(4.2, abs=0.11)


@pytest.mark.parametrize("pixels", ["gray", "yuv420p10le", "yuv444p"])
def test_odd_sizes_and_pixel_formats_become_rgb(tmp_path, pixels):
    path = media.write(tmp_path / "a.mkv", [media.numbered(21, 161, 63)] * 5, video="ffv1", pixels=pixels)
    found = frames.unpack(frames.prepare(path, FrameSettings(), None, None))
    assert (found.shape, found.dtype, media.number_of(found[0])) == ((5, 224, 224, 3), np.uint8, 21)


def test_colours_are_rgb(tmp_path):
    path = media.write(tmp_path / "a.mp4", [np.full((64, 64, 3), (200, 30, 30), np.uint8)] * 5)
    assert frames.unpack(frames.prepare(path, FrameSettings(), None, None)).mean((0, 1, 2)) == pytest.approx(
        [200, 30, 30], abs=5
    )


def test_a_long_clip_is_used_and_listed(tmp_path):
    prepared = frames.prepare(counting(tmp_path / "a.mp4", 300, fps=1), FrameSettings(crop_faces=False), None, None)
    assert [media.number_of(frame) for frame in frames.unpack(prepared)] == [0, 60, 120, 180, 240]
    assert "300 s long" in prepared.notes["problems"][0]


def test_cover_art_is_not_video(tmp_path):
    path = media.write(
        tmp_path / "a.mp3",
        [media.numbered(1)],
        media.voice(),
        video="mjpeg",
        pixels="yuvj420p",
        audio="libmp3lame",
        cover=True,
    )
    with pytest.raises(AbsentError, match="no video"):
        numbers(path)


@pytest.mark.parametrize(("suffix", "options"), [("mp4", None), ("mp4", {"movflags": "faststart"}), ("mkv", None)])
def test_a_truncated_file_is_refused(tmp_path, suffix, options):
    noise = np.random.default_rng(0).integers(0, 255, (60, 64, 64, 3), np.uint8)
    path = media.write(tmp_path / f"a.{suffix}", noise, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnusableError):
        numbers(path)


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile real.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n"],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_a_playlist_opens_no_other_file(tmp_path, playlist, name):
    counting(tmp_path / "real.ts", 10)
    (tmp_path / name).write_text(playlist)
    with pytest.raises(UnusableError, match="self-contained"):
        numbers(tmp_path / name)


@pytest.mark.parametrize(("limit", "value"), [("FRAME_PIXELS", 100), ("MEDIA_HOURS", 0.0001)])
def test_past_a_limit_a_file_is_refused(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UnusableError, match="limit"):
        numbers(counting(tmp_path / "a.mp4", 10))
