"""A model's arrays: declared once, and from that sized, allocated, saved and loaded."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.devices import Device, DeviceArray
from bgcli.devices.base import tile, untile
from bgcli.storage import StoredModel


class Field(NamedTuple):
    """One array of the state. A tiled one has `shape` for each pixel, any other in all."""

    dtype: DTypeLike
    shape: tuple[int, ...] = ()
    tiled: bool = True

    def whole_shape(self, pixels: int) -> tuple[int, ...]:
        return (pixels, *self.shape) if self.tiled else self.shape


Layout = Mapping[str, Field]


def bytes_needed(layout: Layout, pixels: int) -> int:
    return sum(
        math.prod(field.whole_shape(pixels)) * np.dtype(field.dtype).itemsize
        for field in layout.values()
    )


class State:
    """The arrays of a layout as attributes, zero at first."""

    def __init__(self, device: Device, layout: Layout, pixels: int) -> None:
        self._device, self._layout, self._pixels = device, layout, pixels
        for name, (dtype, shape, tiled) in layout.items():
            array = device.tiles(pixels, shape, dtype) if tiled else device.zeros(shape, dtype)
            setattr(self, name, array)

    def __getattr__(self, name: str) -> DeviceArray:
        raise AttributeError(name)

    def __setattr__(self, name: str, value: DeviceArray) -> None:
        vars(self)[name] = value

    def to_host(self) -> dict[str, NDArray[Any]]:
        """Pixel by pixel, so that a stored model does not depend on the size of a tile."""
        arrays = {}
        for name, field in self._layout.items():
            array = self._device.download(getattr(self, name))
            arrays[name] = untile(array, self._pixels) if field.tiled else array
        return arrays

    def read(self, stored: StoredModel) -> None:
        for name, field in self._layout.items():
            array = stored.array(name, field.whole_shape(self._pixels), field.dtype)
            self._device.copy_in(getattr(self, name), tile(array) if field.tiled else array)
