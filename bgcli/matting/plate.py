"""Where the plate comes from: the user's picture, or a first pass over the video."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bgcli.devices import Device
from bgcli.errors import BgcliError, UsageError
from bgcli.kernels.matte.evidence import GUESSED
from bgcli.kernels.matte.plate import UNKNOWN
from bgcli.matting.footage import check_pixels
from bgcli.matting.keyframes import Keyframes
from bgcli.matting.mosaic import Held, build_plate
from bgcli.matting.person import Detection, PersonSegmenter
from bgcli.matting.settings import MatteParameters
from bgcli.matting.views import View, duration_of, find_people, register, share_with_people
from bgcli.media import Name, Pixels, Video, VideoInfo, read_image, resize

LONG_VIDEO = 300
LOOKS_A_SECOND = 10
"""In a long video. The frames in between are decoded, but not converted."""
OFTEN = 0.25
"""The share of a video that must show someone for it to be a video of people."""
LEAST_PLACED = 0.6
MOST_BUMPS = 4
LEAST_WANDER = 0.008
"""As a share of the longer side."""


@dataclass
class Plate:
    pixels: Pixels
    """(H, W, 3) if it was given, or else with each pixel's uncertainty in a fourth channel."""
    frames: int = 0
    damage: list[str] = field(default_factory=list)
    people: list[Detection] | None = field(default_factory=list)
    """Where the first frame is searched for people, or None if the video shows nobody."""
    is_suspect: bool = False
    """Whether a subject who hardly moves may have been taken for the room."""
    motion: Detection | None = None
    held: Held | None = None

    def __post_init__(self) -> None:
        self.is_given = self.pixels.shape[2] == 3
        uncertainty = self.pixels[..., 3:]
        self.guessed = np.count_nonzero(uncertainty) / max(uncertainty.size, 1)
        self.is_known = self.guessed < 1
        self.is_empty = not (uncertainty == GUESSED).any()
        """Whether it surely holds nothing of the subject."""

    def warning(self) -> str | None:
        """Behind a person a guess does no harm, as the network draws the outline there."""
        remedy = "step out of view for a second or give --plate"
        if not self.is_empty and self.guessed >= 0.0005:
            return (
                f"{self.guessed:.1%} of the background is never seen, and was guessed from around "
                f"it; for cleaner edges, {remedy}"
            )
        if self.is_suspect:
            return f"a subject who hardly moves may have been taken for the room; {remedy}"
        return None


def unknown_plate(height: int, width: int) -> Plate:
    return Plate(np.full((height, width, 4), (128, 128, 128, UNKNOWN), np.uint8))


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
    segmenter: PersonSegmenter | None,
    *,
    needs_picture: bool,
) -> Plate:
    """With a segmenter the plate may be wholly unknown, unless the caller `needs_picture`."""
    may_be_unknown = segmenter is not None and not needs_picture
    if info.live:
        if may_be_unknown:
            return unknown_plate(*info.frame_shape[:2])
        raise UsageError(
            f"{info.name} can be read only once, so no plate can be built; give --plate"
        )
    step = max(round(info.rate / LOOKS_A_SECOND), 1) if (info.frames or 0) > LONG_VIDEO else 1
    frame = np.empty(info.frame_shape, np.uint8)
    keyframes = Keyframes(*frame.shape[:2])
    with reopen(step=step, quiet=True) as video:
        while video.read_into(frame):
            keyframes.add(frame)
            if progress:
                progress(keyframes.seen, video.info.frames)
    views = find_people(device, keyframes, segmenter)
    has_person = share_with_people(views) > OFTEN
    if keyframes.seen < 2 and not has_person:
        nobody = " with nobody in it" if segmenter else ""
        raise UsageError(
            f"{info.name} is one picture{nobody}, too few to build a plate from; give --plate"
        )
    placed = register(device, views, keyframes.most_typical(), settings)
    people = max((view.people for view in views), key=len)
    if has_person and may_be_unknown and _is_shaky(placed, views):
        return Plate(unknown_plate(*frame.shape[:2]).pixels, keyframes.seen, video.damage, people)
    if duration_of(placed) < LEAST_PLACED * duration_of(views):
        raise BgcliError(
            f"the camera moves in {info.name}, or the scene changes, so it has no one background; "
            "film from a tripod, or keep one still shot with --start and --end"
        )
    mosaic = build_plate(device, placed, has_person, shadows=settings.shadows)
    # A passer-by is worth following, but not a thing that turned out to be part of the room.
    followed = people if people and mosaic.has_person == has_person else None
    hints = mosaic.is_suspect, mosaic.motion, mosaic.held
    return Plate(mosaic.pixels, keyframes.seen, video.damage, followed, *hints)


def _is_shaky(placed: list[View], views: list[View]) -> bool:
    """Whether the camera moves more than a bump or two. Near things then slide over far ones."""
    shifts, shape = {view.shift for view in placed}, views[0].frame.shape[:2]
    wanders = len(shifts) > MOST_BUMPS and max(shifts) > LEAST_WANDER * max(shape)
    return wanders or duration_of(placed) < LEAST_PLACED * duration_of(views)
