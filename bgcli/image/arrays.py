"""From the arrays that users bring to grey batches on a device."""

import functools
import math
import threading
from typing import Any, NamedTuple

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch, get_device
from bgcli.devices.host import available_memory
from bgcli.errors import UsageError
from bgcli.kernels.image.intensity import to_grey

PIXELS_AT_A_TIME = 1 << 21
MOST_ELEMENTS = 2**31 - 1  # kernels index with 32 bits
WHOLE_TYPES = ("uint8", "uint16")
_CHANNELS = (1, 3, 4)


class Images(NamedTuple):
    frames: Any
    """(T, H, W, channels), in the memory that it came in."""
    single: bool

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def batch(self) -> int:
        return max(1, PIXELS_AT_A_TIME // math.prod(self.size))

    def like_input(self, results: Any) -> Any:
        return results[0] if self.single else results


_this_thread = threading.local()
_open_once = functools.lru_cache(maxsize=16, typed=True)(get_device)


def device_for(device: str | Device, threads: int | None) -> Device:
    """Finding a device takes longer than a small image does, so calls share them."""
    by_name = isinstance(device, str) and isinstance(threads, int | None)
    return _open_once(device, threads) if by_name else get_device(device, threads)


def scratch_for(device: Device) -> Scratch:
    """Working arrays for one call. Fresh memory costs the CPU more than most features do, so each
    thread keeps its own; CuPy has a pool for that."""
    if device.name != "cpu":
        return Scratch(device)
    if not hasattr(_this_thread, "scratch"):
        _this_thread.scratch = Scratch(device)
    scratch: Scratch = _this_thread.scratch
    return scratch


def as_images(
    image: Any, device: Device, name: str = "image", types: tuple[str, ...] = ()
) -> Images:
    """Check one image or a batch. Three axes are one image if the last has 1, 3 or 4 entries.

    Without `types` any real type will do, and is made one that the kernels read exactly.
    """
    if hasattr(image, "__cuda_array_interface__") and device.xp is np:
        raise UsageError(f"{name} is on a card and the device is the CPU; use device='cuda'")
    array = image if isinstance(image, device.xp.ndarray) else _as_array(image, name)
    single = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in _CHANNELS)
    frames = array[None] if single else array
    frames = frames[..., None] if frames.ndim == 3 else frames
    if frames.ndim != 4 or frames.shape[3] not in _CHANNELS or 0 in frames.shape[1:]:
        raise UsageError(
            f"{name} must have shape (H, W) or (H, W, 3), or be a batch of those, got {array.shape}"
        )
    if math.prod(frames.shape[1:]) > MOST_ELEMENTS // 2:
        raise UsageError(f"{name} has {math.prod(frames.shape[1:]):,} values; cut it into tiles")
    kind, size, given = frames.dtype.kind, frames.dtype.itemsize, frames.dtype.name
    if kind not in "buif" or (types and given not in types):
        wanted = " or ".join(types) or "real numbers"
        raise UsageError(f"{name} must hold {wanted}, got {frames.dtype}")
    dtype = (
        given if given in ("uint8", "uint16", "float32") else "float32" if size <= 2 else "float64"
    )
    with device.current():
        if kind == "f" and not np.isfinite(frames).all():
            raise UsageError(f"{name} must be finite, got NaN or infinity")
        return Images(frames.astype(dtype, copy=False), single)


def _as_array(image: Any, name: str) -> Any:
    try:
        array = np.asarray(image)
    except ValueError:
        raise UsageError(f"{name} must be an array, got parts of different sizes") from None
    if array.ndim == 0:
        raise UsageError(f"{name} must be an array of pixels, got {type(image).__name__}")
    return array


def grey_of(device: Device, scratch: Scratch, frames: DeviceArray, border: int = 0) -> DeviceArray:
    """(T, H, W, channels) on the device as grey, inside a black border."""
    count, height, width, channels = frames.shape
    if channels == 1 and not border:
        return frames.reshape(count, height, width)
    grey = scratch("grey", (count, height + 2 * border, width + 2 * border), frames.dtype)
    if border:
        with device.current():
            grey[:, :border] = grey[:, -border:] = grey[:, :, :border] = grey[:, :, -border:] = 0
    device.launch(to_grey, (count, height, width), frames, grey, border)
    return grey


def check_fits(size: tuple[int, ...], least: tuple[int, int], name: object, what: str) -> None:
    """Refuse an image whose height and width are below `least`."""
    if size[0] < least[0] or size[1] < least[1]:
        raise UsageError(
            f"{name} is {size[1]}x{size[0]}, smaller than the {least[1]}x{least[0]} {what}; "
            f"use a larger image or a smaller {what}"
        )


def check_memory(count: int, what: str, remedy: str, *, items: int = 1, item_size: int = 4) -> None:
    """Refuse `count` numbers for each of `items` images if they would fill half the memory."""
    size = count * items * item_size
    if size > 1 << 26 and (count > MOST_ELEMENTS or size > available_memory() // 2):
        each = f" for each of {items:,} images" if items > 1 else ""
        raise UsageError(
            f"{count:,} {what}{each} need {size / 1e9:,.1f} GB, which is more than can be held; "
            f"{remedy}"
        )
