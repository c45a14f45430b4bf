"""A decoder's frames as 8 bits, upright and at the selected size: as planes, BGR or grey."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from bgcli.devices import Device
from bgcli.media.levels import ValueRange, Values
from bgcli.media.pixels import Pixels
from bgcli.media.reading.buffers import rows_of
from bgcli.media.reading.reader import Matrix, Planes
from bgcli.media.reading.tone import HLG, PQ, tone_map

# By ITU-T H.273's numbers. FFmpeg and OpenCV take a matrix that is not stated for BT.601.
_MATRICES: dict[int, Matrix] = {1: "bt709", 2: "bt601", 5: "bt601", 6: "bt601"}
_PLANAR = ("yuv420p", "yuvj420p")
_UNSTATED, _YCGCO, _BT2020 = 2, 8, 9
# What FFmpeg's scaler takes. It refuses a frame with any other tag.
_KNOWN_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_KNOWN_TRANSFERS = {1, 2, *range(4, 9), *range(11, 19)}
_KNOWN_PRIMARIES = {1, 2, *range(4, 13), 22}
_NEAR_BT2020 = 10, 11, 14


class Turn(NamedTuple):
    """What makes a stored picture upright, in this order."""

    sideways: bool = False  # rows and columns change places
    mirrored: bool = False
    upside_down: bool = False


def turn_of(frame: VideoFrame) -> Turn:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return Turn()
    a, b, _, c, d = np.frombuffer(memoryview(matrix), np.int32)[:5].tolist()
    return Turn(True, c < 0, b < 0) if abs(b) > abs(a) else Turn(False, a < 0, d < 0)


def depth_of(frame: VideoFrame) -> int:
    return frame.format.components[0].bits


def holds_data(frame: VideoFrame) -> bool:
    """Whether its format is one for measurements. Ordinary deep video is YUV, or 10-bit RGB."""
    return depth_of(frame) > (12 if frame.format.is_rgb else 8) and (
        frame.format.is_rgb or len(frame.format.components) < 3
    )


def value_bits(frame: VideoFrame) -> int:
    """Those of the whole numbers that `deep_values` gives."""
    return 16 if frame.format.is_rgb else min(depth_of(frame), 16)


def deep_values(frame: VideoFrame) -> Values:
    """The numbers as they are stored: BGR, or else the luma."""
    is_float, plane = depth_of(frame) > 16, frame.planes[0]
    if frame.format.is_rgb:
        return frame.to_ndarray(format="gbrpf32le" if is_float else "rgb48le")[..., ::-1]
    kind = (">" if frame.format.is_big_endian else "<") + ("f4" if is_float else "u2")
    step = 2 if frame.format.name.startswith("ya") else 1
    rows = rows_of(plane, kind)[:: np.sign(plane.line_size)]
    return rows[:, : plane.width * step : step]


def _colours(frame: VideoFrame) -> tuple[Matrix | None, bool]:
    full = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    return _MATRICES.get(frame.colorspace), full


def _with_known_colours(frame: VideoFrame) -> VideoFrame:
    """YCgCo is converted. Any other tag that the scaler lacks gives way to the nearest."""
    matrix = frame.colorspace
    if matrix not in _KNOWN_MATRICES:
        frame.colorspace = _BT2020 if matrix in _NEAR_BT2020 else _UNSTATED
    if frame.color_trc not in _KNOWN_TRANSFERS:
        frame.color_trc = _UNSTATED
    if frame.color_primaries not in _KNOWN_PRIMARIES:
        frame.color_primaries = _UNSTATED
    if matrix != _YCGCO or frame.format.is_rgb or len(frame.format.components) < 3:
        return frame
    full = _colours(frame)[1]
    planes = _fetched(frame).reformat(
        format="yuv444p", dst_color_range=frame.color_range, threads=1
    )
    y, green, orange = planes.to_ndarray().astype(np.int32) - np.array([0, 128, 128])[:, None, None]
    bgr = np.stack([y - green - orange, y + green, y - green + orange], axis=-1)
    bgr = bgr if full else ((bgr - 16) * 255 + 109) // 219
    return VideoFrame.from_ndarray(bgr.clip(0, 255).astype(np.uint8), "bgr24")


def _is_on_card(frame: VideoFrame) -> bool:
    return frame.format.name == "cuda"


def _fetched(frame: VideoFrame) -> VideoFrame:
    """On the host, in the form that software would have decoded it to."""
    return frame.reformat(format="yuv420p", threads=1) if _is_on_card(frame) else frame


class _Filters:
    """A chain of FFmpeg's filters, which is built again when its input or its text changes."""

    def __init__(self) -> None:
        self._built: list[str] = []

    def __call__(self, frame: VideoFrame, *steps: str) -> VideoFrame:
        source = f"buffer=video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
        source += f":colorspace={frame.colorspace}:range={frame.color_range}:time_base=1"
        if (chain := [source, *steps, "buffersink"]) != self._built:
            self._built, self._graph = chain, Graph()
            self._graph.threads = 1
            nodes = [self._graph.add(*step.split("=", 1)) for step in chain]
            self._graph.link_nodes(*nodes).configure()
        self._graph.vpush(frame)
        return self._graph.vpull()


class Converter:
    """For one source, whose frames become `shape` whatever their size and format.

    `prepare` and `planar` belong to the thread that decodes; any thread may `fill`.
    """

    def __init__(
        self, shape: tuple[int, ...], ranges: Sequence[ValueRange], card: Device | None = None
    ) -> None:
        self._card = card
        self._height, self._width = shape[:2]
        self._format = "bgr24" if shape[2:] else "gray"
        self.ranges = ranges
        siting = "in_chroma_loc=center:out_chroma_loc=center"  # FFmpeg's default has changed
        self._scale = f"scale={self._width}:{self._height}:flags=area:{siting}"
        self._preparing, self._filling = VideoReformatter(), VideoReformatter()
        self._turning, self._planing, self._shrinking = _Filters(), _Filters(), _Filters()
        self._lock = threading.Lock()
        self._colours: tuple[Matrix | None, bool] = (None, False)

    def prepare(self, frame: VideoFrame, turn: Turn) -> VideoFrame:
        """Upright, with deep data scaled and HDR tone-mapped."""
        frame = _with_known_colours(frame)
        if _is_on_card(frame):
            if not any(turn) and (frame.width, frame.height) == (self._width, self._height):
                return frame
            frame = _fetched(frame)
        if self.ranges and depth_of(frame) > 8:
            levels = self.ranges[0].to_bytes(deep_values(frame))
            frame = VideoFrame.from_ndarray(levels, "bgr24" if levels.ndim == 3 else "gray")
        elif frame.color_trc in (PQ, HLG) and depth_of(frame) > 8 and not frame.format.is_rgb:
            frame = tone_map(
                self._preparing.reformat(
                    frame, format="yuv420p10le", dst_color_range=ColorRange.MPEG, threads=1
                )
            )
        if not any(turn):
            return frame
        odd = frame.width % 2 or frame.height % 2
        if odd or frame.interlaced_frame or not frame.format.name.startswith(_PLANAR):
            # Turning these planes would move the colours against the brightness.
            frame = self._preparing.reformat(
                frame, format="bgr24", interpolation=Interpolation.BICUBIC, threads=1
            )
        if turn.sideways:
            return self._turning(frame, f"transpose={turn.mirrored + 2 * turn.upside_down}")
        # vflip alone would leave the rows running backward.
        flips = ["vflip"] * turn.upside_down + ["hflip" if turn.mirrored else "copy"]
        return self._turning(frame, *flips)

    def gives_planes(self, first: VideoFrame) -> bool:
        """Asked once, with the first prepared frame, whose colours then hold for all."""
        self._colours = _colours(first)
        is_planar = first.format.name.startswith(_PLANAR) or _is_on_card(first)
        even = self._width % 2 == self._height % 2 == 0
        return even and is_planar and self._colours[0] is not None

    def planar(self, frame: VideoFrame) -> VideoFrame:
        """A prepared frame as 8-bit 4:2:0, which it usually is already."""
        form = (frame.width, frame.height, _colours(frame))
        is_planar = frame.format.name in _PLANAR or _is_on_card(frame)
        if is_planar and form == (self._width, self._height, self._colours):
            return frame
        matrix, full = self._colours
        scale = self._scale + (":out_range=pc" if full else ":out_range=tv")
        if form[2][0] != matrix:
            scale += f":out_color_matrix={matrix}"
        return self._planing(_fetched(frame), scale, "format=yuv420p")

    def planes(self, frame: VideoFrame) -> Planes:
        """Views of a frame from `planar`, which they keep alive."""
        if self._card and _is_on_card(frame):
            luma, u = map(self._card.borrow_rows, frame.planes)
            v = u
        else:
            luma, u, v = (rows_of(p) for p in frame.planes)
        matrix, full_range = self._colours
        return Planes(luma, u, v, matrix or "bt601", full_range, frame.interlaced_frame)

    def fill(self, pixels: Pixels, frame: VideoFrame) -> None:
        """Convert a prepared frame. At its own size, bicubic chroma is what OpenCV makes."""
        frame = _fetched(frame)
        with self._lock:
            if (frame.width, frame.height) != (self._width, self._height):
                converted = self._shrinking(frame, self._scale, f"format={self._format}")
            else:
                converted = self._filling.reformat(
                    frame,
                    format=self._format,
                    interpolation=Interpolation.BICUBIC,
                    dst_color_range=ColorRange.JPEG,
                    threads=1,
                )
        pixels[...] = converted.to_ndarray()
