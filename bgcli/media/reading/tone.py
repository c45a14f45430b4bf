"""HDR video as ordinary 8-bit BT.709.

Brightness goes through the exact curve. Colour is converted to first order around grey, on the
4:2:0 planes themselves, which is several times quicker than going through linear RGB.
"""

from functools import cache

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from bgcli.media.pixels import Pixels
from bgcli.media.reading.buffers import rows_of

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them

_WHITE = 203.0  # nits of a white sheet of paper, after ITU-R BT.2408
_PEAK = 1000.0
_KNEE = 0.3  # of white; darker light is kept as it is
_GAMMA = 2.4
_BT2020_TO_BT709 = [
    [1.6605, -0.5876, -0.0728],
    [-0.1246, 1.1329, -0.0083],
    [-0.0182, -0.1006, 1.1187],
]


def _to_yuv(red: float, blue: float) -> NDArray[np.float64]:
    luma = np.array([red, 1 - red - blue, blue])
    return np.array([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])


_CHROMA = _to_yuv(0.2126, 0.0722) @ _BT2020_TO_BT709 @ np.linalg.inv(_to_yuv(0.2627, 0.0593))


def _nits(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """The display's light for a grey signal from 0 to 1, after ITU-R BT.2100."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return 10_000 * ratio ** (1 / 0.1593017578125)
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return _PEAK * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2


@cache
def _tables(transfer: int) -> tuple[Pixels, NDArray[np.float32]]:
    """For each 10-bit luma: the 8-bit luma, and what its chroma is multiplied by."""
    signal = np.clip((np.arange(1024) - 64) / 876, 0, 1)
    light = _nits(signal, transfer) / _WHITE
    over, most = (np.maximum(x - _KNEE, 0) / (1 - _KNEE) for x in (light, _PEAK / _WHITE))
    rolled = np.minimum(over * (1 + over / most**2) / (1 + over), 1)  # Reinhard's curve
    shown = (np.minimum(light, _KNEE) + (1 - _KNEE) * rolled) ** (1 / _GAMMA)
    # Ratios of light between the channels are kept, but for the colour that highlights lose.
    around = np.clip(signal, 0.05, 0.95)
    growth = np.log(_nits(around + 0.01, transfer) / _nits(around - 0.01, transfer)) / 0.02
    gain = shown * growth / _GAMMA * np.sqrt(shown**_GAMMA / np.maximum(light, 1e-9))
    return np.rint(16 + 219 * shown).astype(np.uint8), (gain / 4).astype(np.float32)


def tone_map(frame: VideoFrame) -> VideoFrame:
    """`frame` is yuv420p10le in the limited range."""
    luma_of, gain_of = _tables(frame.color_trc)
    mapped = VideoFrame(frame.width, frame.height, "yuv420p")
    mapped.colorspace = mapped.color_range = mapped.color_trc = mapped.color_primaries = 1
    (luma, u, v), targets = (
        [rows_of(p, kind)[:, : p.width] for p in each.planes]
        for each, kind in ((frame, np.uint16), (mapped, np.uint8))
    )
    for top in range(0, frame.height, 64):  # strips stay in the processor's cache
        rows, half = slice(top, top + 64), slice(top // 2, top // 2 + 32)
        targets[0][rows] = luma_of.take(luma[rows], mode="clip")
        gain = gain_of.take(luma[rows][::2, ::2], mode="clip")
        blue, red = (gain * (plane[half] - np.float32(512)) for plane in (u, v))
        for target, (_, of_blue, of_red) in zip(targets[1:], _CHROMA[1:].tolist(), strict=True):
            target[half] = (of_blue * blue + of_red * red + 128.5).clip(16, 240)
    return mapped
