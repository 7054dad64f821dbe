"""A decoded frame as a player shows it: square pixels, the right way up, and in SDR colours."""

import math
import threading
from functools import cache

import av
import numpy as np
from av.filter import Graph
from av.sidedata.sidedata import Type

LONGEST_SIDE = 1920  # larger frames are scaled down while they are converted
HDR_TRANSFERS = {16: "smpte2084", 18: "arib-std-b67"}  # PQ and HLG, by their codes in ITU-T H.273
TILE = (128, 1024)  # pixels that pass through the HDR filter at a time

_hdr_lock = threading.Lock()


def as_displayed(frame: av.VideoFrame, stream: av.VideoStream, longest_side: int = LONGEST_SIDE) -> np.ndarray:
    """RGB bytes."""
    width = frame.width * float(stream.sample_aspect_ratio or 1)
    scale = min(longest_side / max(width, frame.height), 1)
    width, height = max(round(width * scale), 1), max(round(frame.height * scale), 1)
    transfer = HDR_TRANSFERS.get(frame.color_trc)
    pixels = frame.to_ndarray(format="rgb48le" if transfer else "rgb24", width=width, height=height, threads=1)
    if transfer:
        pixels = _to_sdr(pixels, transfer)
    if filters := _orientation(frame):
        pixels = _apply(_graph(pixels.shape, "rgb24", filters), pixels, "rgb24")
    return np.ascontiguousarray(pixels)


def _orientation(frame: av.VideoFrame) -> list[str]:
    """The filters that carry out the display matrix, which moves the point (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    turned = abs(b) > abs(a)
    across, skew, down = (c, d, b) if turned else (a, b, d)
    filters = ["transpose=cclock_flip"] * turned + ["hflip"] * (across < 0) + ["vflip"] * (down < 0)
    return [*filters, f"rotate={math.atan2(skew * np.sign(across), abs(across))}"] if skew else filters


def _to_sdr(pixels: np.ndarray, transfer: str) -> np.ndarray:
    """FFmpeg takes seconds to set this conversion up for each size, so all frames go through it in equal tiles."""
    flat, size = pixels.reshape(-1, 3), math.prod(TILE)
    tiles = np.pad(flat, ((0, -len(flat) % size), (0, 0))).reshape(-1, *TILE, 3)
    with _hdr_lock:
        mapped = np.stack([_apply(_hdr_graph(transfer), tile, "rgb48le") for tile in tiles])
    return mapped.reshape(-1, 3)[: len(flat)].reshape(pixels.shape)


@cache
def _hdr_graph(transfer: str) -> Graph:
    """HDR's reference white (203 cd/m², ITU-R BT.2408) becomes SDR's white."""
    tags = f"setparams=color_trc={transfer}:color_primaries=bt2020"
    conversion = "scale=out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"
    return _graph(TILE, "rgb48le", [tags, conversion])


def _graph(shape: tuple[int, ...], pixel_format: str, filters: list[str]) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = f"buffer=video_size={shape[1]}x{shape[0]}:pix_fmt={pixel_format}:time_base=1/1:pixel_aspect=1/1"
    steps = [step.split("=", 1) for step in (source, *filters, "format=rgb24", "buffersink")]
    graph.link_nodes(*(graph.add(*step) for step in steps)).configure()
    return graph


def _apply(graph: Graph, pixels: np.ndarray, pixel_format: str) -> np.ndarray:
    graph.vpush(av.VideoFrame.from_ndarray(pixels, pixel_format))
    return graph.vpull().to_ndarray()
