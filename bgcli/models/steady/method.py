"""Steady, bgcli's own method. docs/steady.md explains it."""

import math
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import DeviceArray
from bgcli.image.cleanup import WIDEST_BOX
from bgcli.kernels.steady import pictures, shadows
from bgcli.kernels.steady.ghosts import TRUSTED_AFTER
from bgcli.kernels.steady.model import CYCLE, FIELDS, TICKS_A_SECOND
from bgcli.kernels.steady.scaling import LEVEL
from bgcli.kernels.steady.view import VIEW_FIELDS
from bgcli.models.base import Outlook, Subtractor
from bgcli.models.declarations import LONGEST_HISTORY, ShadowParameters
from bgcli.models.frame_checks import FrameShape
from bgcli.models.segmentation import Frames, Segmentation, watched_cells
from bgcli.models.state import Field, Layout
from bgcli.models.steady.chain import Chain
from bgcli.models.steady.format1 import Format1
from bgcli.models.steady.lookout import Lookout
from bgcli.models.steady.opening import Pictures, learn_opening
from bgcli.models.steady.pace import Pace
from bgcli.models.steady.scaling import Scaler
from bgcli.options import option
from bgcli.storage import StoredModel

if TYPE_CHECKING:
    from bgcli.media import VideoInfo

LARGEST_FACTOR = 32
PATIENCE = 120.0
"""Seconds after which a still object is absorbed, unless `absorb_after` is set."""
HISTORY = 2.0
"""In seconds."""
SHORTEST_HISTORY = 5
"""In frames, however far apart they are."""


class SteadyParameters(ShadowParameters):
    owner = "steady"

    threshold: float = option(
        3.4, "standard deviations at which a colour differs; lower finds more", 0.5, 100
    )
    history: int = option(
        0, "frames that the automatic rate remembers; 0 means 2 seconds", 0, LONGEST_HISTORY
    )
    absorb_after: int = option(
        0,
        "frames after which a still object becomes background; 0 means 2 minutes",
        0,
        LONGEST_HISTORY,
    )
    working_size: int = option(
        360,
        "frames are shrunk to about the area of a square with this side; raise it for tiny objects",
        16,
        16384,
    )
    stabilize: bool = option(True, "undo the shake of the camera")
    follow_light: bool = option(True, "follow sudden changes of exposure and light")
    texture_weight: float = option(0.5, "the weight of texture, relative to colour", 0, 4)
    persistence: float = option(
        0.3, "how much foreground favours foreground in the next frame", 0, 0.9
    )
    min_support: int = option(
        8, "pixels of strong, sudden change that a region needs, at 320x240", 0, 10**6
    )
    closing: int = option(5, "the side of a closing, at 320x240", 0, WIDEST_BOX)
    largest_hole: float = option(0.004, "fill holes below this share of the frame", 0, 0.499)
    clear_ghosts: bool = option(True, "absorb still regions whose outline is only in the model")


class Steady(Subtractor):
    name = "steady"
    format_version = 2
    summary = "The most accurate. Follows light and shake, learns shadows, and keeps what stops."
    parameters: SteadyParameters
    _interval = 1 / TICKS_A_SECOND  # seconds, usually, from one frame to the next
    _thinned = 0.0
    _patience = PATIENCE
    _signs_due: DeviceArray = ()  # where those of the frames that are about to come belong

    def _factor(self, shape: FrameShape) -> int:
        """How many pixels along each side make one working pixel."""
        ratio = math.sqrt(shape.pixels) / self.parameters.working_size
        return int(min(max(round(ratio), 1), LARGEST_FACTOR))

    def _layout(self, shape: FrameShape) -> Layout:
        height, width = (-(-side // self._factor(shape)) for side in shape[:2])
        return {
            "model": Field(np.float32, (height, FIELDS, width), tiled=False),
            "shadows": Field(np.float32, (shadows.ROWS, shadows.BINS), tiled=False),
            "view": Field(np.float32, (VIEW_FIELDS,), tiled=False),
            "picture": Field(np.uint16, (shape.height, shape.channels, shape.width), tiled=False),
        }

    def _allocate(self) -> None:
        super()._allocate()
        self._chain = Chain(self.device, self.parameters, self._state)
        self._scaler = Scaler(self.device, self._factor(self.shape))
        self._picture_begins = 0
        self._pace, self._paces = Pace(), list[float]()  # of the frames that are about to come

    def restore(self, stored: StoredModel) -> None:
        super().restore(Format1(stored) if stored.details["format"] == 1 else stored)

    def introduce(self, info: "VideoInfo", outlook: Outlook) -> None:
        from bgcli.models.steady.look_ahead import LookAhead

        self.prepare(info.frame_shape)
        self._interval, self._patience = info.interval, math.inf if outlook.lasting else PATIENCE
        self._thinned = info.thinned
        if outlook.look_ahead and info.repeatable:
            with self.device.current():
                look = LookAhead(self, self._shrink, self._chain.grid, info, outlook)
                self._learn_opening(*look.pictures(self._absorb_frames), parks=not outlook.lasting)

    def reach(self, interval: float, *, lasting: bool) -> float | None:
        """A new start would lengthen a short patience, and shorten a long history."""
        patience = self.parameters.absorb_after * interval or (math.inf if lasting else PATIENCE)
        is_usual = patience >= PATIENCE and self.parameters.history * interval <= 2 * HISTORY
        return patience if is_usual else None

    @property
    def has_lookout(self) -> bool:
        """A `history` in frames would last far longer if most of them were skipped."""
        return not self.parameters.history

    def lookout(self, watched: NDArray[np.uint8] | None) -> Lookout:
        cells = None if watched is None else watched_cells(watched, self._scaler.factor)
        return Lookout(self.device, self._chain, self._shrink, cells)

    @property
    def _absorb_frames(self) -> float:
        return self.parameters.absorb_after or self._patience / self._interval

    def _shrink(self, frames: Frames) -> DeviceArray:
        cells = self.device.empty((len(frames), *self._chain.grid, 3), np.int16)
        self._scaler.shrink(frames, cells)
        return cells

    def _learn_opening(self, near: Pictures, far: Pictures, *, parks: bool) -> None:
        if near:
            clock = self._clock(None)
            worth = learn_opening(self.device, self._chain, clock, near, far, parks=parks)
            self.frames_learnt = self._picture_begins = worth
            self._chain.take_moves(None)  # they are still to come

    def camera_moves(self, log: NDArray[np.int64], times: NDArray[np.float64]) -> list[float]:
        places = (len(times) - 1 - ago for ago in self._chain.take_moves(log))
        return [float(times[max(each, 0)]) + min(each, 0) * self._interval for each in places]

    def takes_planes(self) -> bool:
        return self.cell_size() > 1

    def cell_size(self) -> int:
        """The sides of clean-up filters count the frame's pixels, so they need whole masks."""
        return 1 if self.clean_up.has_filters else self._scaler.factor

    def segment(
        self,
        frames: Frames,
        rate: float | None,
        *,
        with_masks: bool,
        times: NDArray[np.float64] | None = None,
    ) -> Segmentation:
        self._paces = [] if times is None else self._pace.of(times, self._interval, self._thinned)
        if self.cell_size() == 1:
            grid = len(frames) * self.gives_signs, *self._chain.grid
            signs = self._signs_due = self.device.empty(grid, np.uint8)
            found = super().segment(frames, rate, with_masks=with_masks)
            return found._replace(
                move_log=self._chain.moves, signs=signs if self.gives_signs else None
            )
        if rate == 0 and not self.frames_learnt:
            self._learn_plate(frames[:1])
        count, factor, masks = len(frames), self._scaler.factor, None
        if with_masks or self.keeps_background:
            masks = self._new_masks(count)
        labels = self._label(frames, masks, rate)
        self.frames_learnt += 0 if rate == 0 else count
        self._filters.remove_small(labels, -(-self.clean_up.min_area // factor**2))
        if with_masks:
            self._filters.clean(masks, self.clean_up)
        cells, signs = (
            self._chain.cells[:count],
            self._chain.signs[:count] if self.gives_signs else None,
        )
        return Segmentation(labels, cells, masks, factor, LEVEL, self._chain.moves, signs)

    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        self._label(frames.reshape(-1, *self.shape), masks.reshape(-1, *self.shape[:2]), rate)
        if count := min(len(frames), len(self._signs_due)):
            self._signs_due[:count] = self._chain.signs[:count]
            self._signs_due = self._signs_due[count:]

    def _label(self, frames: Frames, masks: DeviceArray | None, rate: float | None) -> DeviceArray:
        chain, count = self._chain, len(frames)
        cells = chain.cells_for(count)
        self._scaler.shrink(frames, cells)
        if not self.frames_learnt:
            chain.start(confirmed=0)
        paces, self._paces, first = self._paces[:count] or [1.0] * count, self._paces[count:], 0
        for pace, alike in groupby(paces):
            span, learnt = range(first, first + len([*alike])), self.frames_learnt
            chain.run(
                span,
                learnt + first * (rate != 0),
                self._clock(rate, pace),
                with_signs=self.gives_signs,
            )
            first = span.stop
        if masks is not None:
            self._scaler.enlarge(chain.labels[:count], cells, frames, masks)
            if rate != 0 and self.keeps_background:
                self._learn_picture(frames, masks)
        return chain.labels[:count]

    def _history(self, pace: float = 1.0) -> float:
        return self.parameters.history or max(HISTORY / (pace * self._interval), SHORTEST_HISTORY)

    def _clock(self, rate: float | None, pace: float = 1.0) -> pictures.Clock:
        rate = 1 / self._history(pace) if rate is None else rate
        return pictures.Clock(rate, pace * self._interval * TICKS_A_SECOND, self._absorb_frames)

    def _learn_picture(self, frames: Frames, masks: DeviceArray) -> None:
        for t in range(-self.frames_learnt % CYCLE, len(frames), CYCLE):
            sources = self._as_pixels(frames[t : t + 1])[0], masks[t], self._chain.scenes[t]
            is_first = self.frames_learnt + t == self._picture_begins
            picture = self._state.model, self._state.picture, self._scaler.factor, is_first
            self.device.launch(pictures.learn_picture, masks.shape[1:], *sources, *picture)

    def _learn_plate(self, plate: Frames) -> None:
        paces, self._paces = self._paces, []
        self._label(plate, self.device.empty((1, *self.shape[:2]), np.uint8), None)
        self._paces = paces
        self._chain.start(confirmed=TRUSTED_AFTER)
        self.frames_learnt = math.ceil(self._history())

    def _draw_background(self, image: DeviceArray) -> None:
        picture = self._state.picture, image.reshape(self.shape)
        self.device.launch(pictures.draw_picture, self.shape[:2], *picture)
