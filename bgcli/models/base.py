"""The contract that every subtractor keeps."""

import io
import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device, DeviceArray, Scratch, get_device
from bgcli.errors import BgcliError, UsageError
from bgcli.image.cleanup import CleanUp, MaskFilters
from bgcli.image.yuv import YuvFrames
from bgcli.kernels.subtractors.stamps import STAMP_PERIOD, step_back
from bgcli.models.frame_checks import FrameShape, check_array
from bgcli.models.segmentation import Frames, Segmentation
from bgcli.models.state import Layout, State, bytes_needed
from bgcli.options import Option, Options
from bgcli.storage import StoredModel, Target, open_model, save_model

if TYPE_CHECKING:
    from bgcli.media import VideoInfo
    from bgcli.models.preview import Preview

STORED_KIND = "background"
SEED = Option("seed", 0, "seed of the random draws", 0, 2**32 - 1)
BATCH = 8
"""Frames that pass through a tile of state while it is in cache."""
WORKING_BYTES_PER_PIXEL = 16 * BATCH
# Below this, 1 - rate is 1 in float32 and nothing would be learnt.
SLOWEST_RATE = 1e-7


class Outlook(NamedTuple):
    """What a model may know of a file before its first frame."""

    look_ahead: bool = True
    lasting: bool = False
    """Whether its subjects stay, however still they are."""
    since: float | None = None
    """If the run began earlier than this piece of it, the time at which it did."""
    threads: int | None = None
    preview: "Preview | None" = None


class Subtractor(ABC):
    """A background model. Make one with `bgcli.create` or `bgcli.load`.

    A subclass declares its parameters and state, and launches its kernels in `_segment`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    parameter_class: ClassVar[type[Options]]
    warm_up_text: ClassVar[str] = "none"
    restarts_at_rate_one: ClassVar[bool] = False
    format_version: ClassVar[int] = 1
    parameters: Any  # each method annotates it with its own class

    def __init_subclass__(cls) -> None:
        if "parameters" in cls.__annotations__:
            cls.parameter_class = cls.__annotations__["parameters"]

    def __init__(
        self,
        device: Device,
        parameters: Mapping[str, object],
        *,
        seed: int = 0,
        shadows: bool = True,
        clean_up: CleanUp | None = None,
    ) -> None:
        if not isinstance(clean_up, CleanUp | None):
            raise UsageError(f"clean_up must be a bgcli.CleanUp, got {type(clean_up).__name__}")
        self.device = device
        self.parameters = self.parameter_class.resolve(parameters)
        if not shadows and self.marks_shadows():
            self.parameters = self.parameters.changed(shadow_value=0)
        self.seed: int = SEED.check(seed)
        self.clean_up = clean_up or CleanUp()
        self.frames_learnt = 0
        self.keeps_background = True
        """A job that needs neither `background` nor `save` may turn this off, to spare work."""
        self.gives_signs = False
        """A job that tracks turns this on, for `segment`."""
        self._shape: FrameShape | None = None
        self._filters = MaskFilters(device)
        self._scratch = Scratch(device)
        self._check_parameters()

    @classmethod
    def marks_shadows(cls) -> bool:
        return "shadow_value" in cls.parameter_class.declared

    def apply(
        self, frame: Any, learning_rate: float | None = None, *, learningRate: float | None = None
    ) -> Any:
        """The mask of one (H, W, 3) BGR or (H, W) uint8 frame: 0, 127 shadow, 255 foreground.

        A `learning_rate` of None is automatic, and 0 freezes the model. `learningRate` is OpenCV's
        name for it.
        """
        if learningRate is not None and learning_rate is not None:
            raise UsageError("learningRate is another name for learning_rate; give only one")
        check_array(frame, "frame", self.device)
        self.prepare(frame.shape)
        return self._apply(frame[None], learning_rate if learningRate is None else learningRate)[0]

    def apply_batch(self, frames: Any, learning_rate: float | None = None) -> Any:
        """The masks of (T, H, W, 3) or (T, H, W) frames: those of `apply`, but sooner.

        A CuPy array gives a CuPy array.
        """
        if isinstance(frames, list | tuple) and len({np.shape(each) for each in frames}) == 1:
            frames = np.stack(frames)
        check_array(frames, "frames", self.device)
        is_one_picture = frames.ndim == 3 and frames.shape[2] == 3 and min(frames.shape[:2]) >= 16
        if frames.ndim not in (3, 4) or is_one_picture:
            raise UsageError(
                f"frames must be (T, H, W, 3) or (T, H, W), got shape {frames.shape}; "
                "give one frame to apply"
            )
        self.prepare(frames.shape[1:], "each frame")
        return self._apply(frames, learning_rate)

    def introduce(self, info: "VideoInfo", outlook: Outlook) -> None:
        """Get ready for a source from the start of its selection."""
        self.prepare(info.frame_shape)

    def reach(self, interval: float, *, lasting: bool) -> float | None:
        """For how many seconds on each side it looks round the place at which it starts.

        None if it cannot start in the middle of a file as well as it would have gone on.
        """
        return None

    @property
    def has_lookout(self) -> bool:
        return False

    def lookout(self, watched: NDArray[np.uint8] | None) -> Callable[[Frames], NDArray[np.float32]]:
        """If it `has_lookout`: what would be new to it in a later frame, by place."""
        raise NotImplementedError

    def camera_moves(self, log: NDArray[np.int64], times: NDArray[np.float64]) -> list[float]:
        """The times of those that are new, given the latest batch's `move_log` and times."""
        return []

    def segment(
        self,
        frames: Frames,
        rate: float | None,
        *,
        with_masks: bool,
        times: NDArray[np.float64] | None = None,
    ) -> Segmentation:
        """A job's way in, for a prepared model and frames that lie on its device."""
        pixels, masks = self._as_pixels(frames), self._new_masks(len(frames))
        for start in range(0, len(frames), size := self._batch_size(rate)):
            self._process(pixels[start : start + size], masks[start : start + size], rate)
        return Segmentation(masks, pixels, masks)

    def takes_planes(self) -> bool:
        """Whether `segment` works on a decoder's planes as they are."""
        return False

    def cell_size(self) -> int:
        """The `factor` of what `segment` returns."""
        return 1

    def background(self) -> NDArray[np.uint8]:
        """The empty scene as the model knows it: a NumPy array shaped like a frame."""
        if not self.frames_learnt:
            raise UsageError("the model has seen no frame yet; apply one first")
        height, width, channels = self.shape
        image = self.device.empty((self.shape.pixels, channels), np.uint8)
        self._draw_background(image)
        result = self.device.download(image).reshape(height, width, channels)
        return result if channels == 3 else result[..., 0]

    def start_from(self, plate: Any) -> None:
        """Forget everything, and take a picture of the empty scene as long known."""
        check_array(plate, "plate", self.device)
        self.prepare(plate.shape, "plate")
        self.reset()
        with self.device.current():
            self._learn_plate(self.device.upload(plate).reshape(1, *self.shape))

    def reset(self) -> None:
        """Forget everything but the frames' size."""
        if self.frames_learnt:
            self.frames_learnt = 0
            self._allocate()

    def prepare(self, frame_shape: Sequence[int], argument: str = "frame") -> None:
        """Settle the frames' size, or refuse one that differs or needs too much memory."""
        shape = FrameShape.of(frame_shape, argument)
        if self._shape is None:
            self._check_memory(shape)
            self._shape = shape
            self._allocate()
        elif shape != self._shape:
            raise UsageError(
                f"{argument} is {shape}, but the model is {self._shape}; use a model of that size"
            )

    def check_learning_rate(self, rate: float | None) -> None:
        """Refuse a rate that cannot work for a whole video."""
        if self._checked_rate(rate) == 1 and self.restarts_at_rate_one:
            raise UsageError(
                f"a learning rate of 1 restarts {self.name} at every frame; give a lower one"
            )

    def save(self, path: Target) -> None:
        """Store the model, so that `bgcli.load` goes on exactly where it stopped."""
        details = {
            "method": self.name,
            "parameters": vars(self.parameters),
            "seed": self.seed,
            "frames_learnt": self.frames_learnt,
            "shape": self._shape,
        }
        save_model(path, STORED_KIND, details, self.state_arrays(), self.format_version)

    def __getstate__(self) -> tuple[bytes, str, int | None, CleanUp]:
        """A pickle or a copy holds what `save` stores, and not the device's kernels."""
        self.save(stored := io.BytesIO())
        threads = getattr(self.device, "threads", None)
        return stored.getvalue(), self.device.name, threads, self.clean_up

    def __setstate__(self, state: tuple[bytes, str, int | None, CleanUp]) -> None:
        content, name, threads, clean_up = state
        device = get_device(name, threads)
        with open_model(io.BytesIO(content), [STORED_KIND]) as stored:
            parameters, seed = stored.details["parameters"], stored.details["seed"]
            type(self).__init__(self, device, parameters, seed=seed, clean_up=clean_up)
            self.restore(stored)

    def state_arrays(self) -> dict[str, NDArray[Any]]:
        """A copy of the state, on the host."""
        return self._state.to_host() if self._shape else {}

    def restore(self, stored: StoredModel) -> None:
        if stored.details["shape"] is not None:
            shape = FrameShape.of(stored.details["shape"], "the stored frame")
            for name, field in self._layout(shape).items():
                stored.check(name, field.whole_shape(shape.pixels), field.dtype)
            self.prepare(shape)
            self._state.read(stored)
            self.frames_learnt = max(int(stored.details["frames_learnt"]), 0)

    def state_bytes(self, shape: FrameShape) -> int:
        return bytes_needed(self._layout(shape), shape.pixels)

    def memory_needed(self, shape: FrameShape) -> int:
        """Bytes on the device: the state, and the frames and masks of a batch."""
        return self.state_bytes(shape) + WORKING_BYTES_PER_PIXEL * shape.pixels

    @property
    def shape(self) -> FrameShape:
        assert self._shape is not None
        return self._shape

    def _check_memory(self, shape: FrameShape) -> None:
        needed = self.memory_needed(shape)
        if needed > (free := self.device.free_memory()):
            raise BgcliError(
                f"{self.name} needs {needed / 2**30:.1f} GiB for {shape} frames, and "
                f"{self.device.name} has {free / 2**30:.1f} GiB free; "
                "use smaller frames (--scale), fewer samples or another method"
            )

    def _allocate(self) -> None:
        vars(self).pop("_state", None)  # the old state must go before the new one comes
        self._state = State(self.device, self._layout(self.shape), self.shape.pixels)

    def _checked_rate(self, rate: object) -> float | None:
        if rate is None or (isinstance(rate, numbers.Real) and rate == -1):  # -1 as in OpenCV
            return None
        if not isinstance(rate, numbers.Real) or not 0 <= float(rate) <= 1:
            raise UsageError(f"learning_rate must be from 0 to 1, or left out, got {rate!r}")
        if 0 < float(rate) < SLOWEST_RATE:
            raise UsageError(f"learning_rate must be 0 or at least {SLOWEST_RATE:g}, got {rate!r}")
        return float(rate)

    def _apply(self, frames: Any, learning_rate: object) -> Any:
        rate = self._checked_rate(learning_rate)

        def work(batch: DeviceArray, masks: DeviceArray) -> None:
            self._process(batch.reshape(len(batch), *self.shape), masks, rate)

        size = self._batch_size(rate)
        return self.device.map_batches(work, frames, self.shape[:2], np.uint8, size)

    def _batch_size(self, rate: float | None) -> int:
        return 1 if rate == 1 and self.restarts_at_rate_one else BATCH

    def _as_pixels(self, frames: Frames) -> DeviceArray:
        if not isinstance(frames, YuvFrames):
            return frames
        shape = len(frames), *self.shape[:2], 3
        pixels = frames.to_bgr(self.device, self._scratch("pixels", shape, np.uint8))
        return self.device.upload(pixels[..., : self.shape.channels])

    def _new_masks(self, count: int) -> DeviceArray:
        return self.device.empty((count, *self.shape[:2]), np.uint8)

    def _process(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        if rate == 1 and self.restarts_at_rate_one:
            self.reset()
            rate = None
        if rate == 0 and not self.frames_learnt:
            self._learn_plate(frames[:1])
        warming = 0 if rate == 0 else max(self._warm_up_frames() - self.frames_learnt, 0)
        self._learn(frames, masks, rate)
        if warming:
            masks[:warming] = 0
        self._finish(masks)
        self._filters.clean(masks, self.clean_up)

    def _learn(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        """Give `_segment` the frames as rows of pixels, in spans of the length that it allows."""
        frames = frames.reshape(len(frames), -1, self.shape.channels)
        masks = masks.reshape(len(masks), -1)
        for span in self._spans(len(frames), rate):
            self._segment(frames[span], masks[span], rate)
            if rate != 0:
                self.frames_learnt += span.stop - span.start

    def _spans(self, count: int, rate: float | None) -> Iterator[slice]:
        start = 0
        while start < count:
            stop = int(min(count, start + self._longest_span(rate)))
            yield slice(start, stop)
            start = stop

    def _rehearse(self, frames: DeviceArray, rate: float | None = None) -> None:
        """Learn frames, and drop their masks."""
        self._learn(frames, self.device.empty(frames.shape[:3], np.uint8), rate)

    def _stamp_now(self, stamps: DeviceArray) -> int:
        """The next frame's stamp. Call it once for each span that is learnt."""
        periods, within = divmod(self.frames_learnt, STAMP_PERIOD)
        if periods > 1 and within == 0:
            self.device.launch(step_back, (self.shape.pixels,), stamps)
        return within + STAMP_PERIOD * min(periods, 1)

    def _check_parameters(self) -> None:  # noqa: B027
        """Refuse values that cannot work together."""

    def _warm_up_frames(self) -> int:
        return 0

    def _longest_span(self, rate: float | None) -> float:
        """The most frames, from the next one on, that one `_segment` may get."""
        return math.inf

    def _finish(self, masks: DeviceArray) -> None:  # noqa: B027
        """The method's own clean-up, on (T, H, W) masks."""

    @abstractmethod
    def _layout(self, shape: FrameShape) -> Layout: ...

    @abstractmethod
    def _segment(self, frames: DeviceArray, masks: DeviceArray, rate: float | None) -> None:
        """Fill (T, pixels) masks from (T, pixels, channels) frames; learn unless `rate` is 0."""

    @abstractmethod
    def _learn_plate(self, plate: DeviceArray) -> None:
        """Fill the empty state from a (1, H, W, channels) picture, and end the warm-up."""

    @abstractmethod
    def _draw_background(self, image: DeviceArray) -> None:
        """Fill a (pixels, channels) image."""
