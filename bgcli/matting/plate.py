"""Where the plate comes from: the user's picture, or a first pass over the video."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bgcli.devices import Device
from bgcli.errors import UsageError
from bgcli.matting.footage import check_pixels
from bgcli.matting.keyframes import Keyframes
from bgcli.matting.mosaic import build_plate
from bgcli.matting.settings import MatteParameters
from bgcli.media import Name, Pixels, Video, VideoInfo, read_image, resize

LONG_VIDEO = 300
LOOKS_A_SECOND = 10
"""In a long video. The frames in between are decoded, but not converted."""


@dataclass
class Plate:
    pixels: Pixels
    """(H, W, 3), or with the uncertainty of each pixel in a fourth channel."""
    guessed: float = 0.0
    frames: int = 0
    damage: list[str] = field(default_factory=list)

    def warning(self) -> str | None:
        if self.guessed < 0.0005:
            return None
        return (
            f"{self.guessed:.1%} of the background is never seen, and was guessed from around it; "
            "for cleaner edges, step out of view for a second or give --plate"
        )


def read_plate(plate: Name | Pixels, info: VideoInfo) -> Plate:
    if isinstance(plate, str | os.PathLike):
        name, pixels = f"the plate {plate}", read_image(plate)
    else:
        name, pixels = "the plate", check_pixels(plate, "plate", (3,))
    height, width = info.frame_shape[:2]
    if pixels.shape[:2] not in ((info.height, info.width), (height, width)):
        raise UsageError(
            f"{name} is {pixels.shape[1]}x{pixels.shape[0]} but {info.name} is "
            f"{info.width}x{info.height}; --plate wants the empty scene from the same camera, "
            "and a new background is --replace"
        )
    return Plate(resize(pixels, width, height))


def find_plate(
    device: Device,
    info: VideoInfo,
    reopen: Callable[..., Video],
    settings: MatteParameters,
    progress: Callable[[int, int | None], None] | None,
) -> Plate:
    if info.live:
        raise UsageError(
            f"{info.name} can be read only once, so no plate can be built; give --plate"
        )
    step = max(round(info.rate / LOOKS_A_SECOND), 1) if (info.frames or 0) > LONG_VIDEO else 1
    frame = np.empty(info.frame_shape, np.uint8)
    keyframes = Keyframes(*frame.shape[:2])
    with reopen(step=step) as video:
        while video.read_into(frame):
            keyframes.add(frame)
            if progress:
                progress(keyframes.seen, video.info.frames)
    if keyframes.seen < 2:
        raise UsageError(f"{info.name} is one picture, too few to build a plate from; give --plate")
    pixels = build_plate(device, keyframes, settings, info.name)
    guessed = np.count_nonzero(pixels[..., 3]) / pixels[..., 3].size
    return Plate(pixels, guessed, keyframes.seen, video.damage)
