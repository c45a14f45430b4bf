"""A model's arrays: declared once, and from that sized, allocated, saved and loaded."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bgcli.devices import Device, DeviceArray, get_device
from bgcli.devices.base import tile, untile
from bgcli.storage import StoredModel


class Field(NamedTuple):
    """One array of the state. A tiled one has `shape` for each pixel, any other in all."""

    dtype: DTypeLike
    shape: tuple[int, ...] = ()
    tiled: bool = True
    on_host: bool = False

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
        for name, (dtype, shape, tiled, _) in layout.items():
            home = self._home(name)
            array = home.tiles(pixels, shape, dtype) if tiled else home.zeros(shape, dtype)
            setattr(self, name, array)

    def __getattr__(self, name: str) -> DeviceArray:
        raise AttributeError(name)

    def __setattr__(self, name: str, value: DeviceArray) -> None:
        vars(self)[name] = value

    def _home(self, name: str) -> Device:
        return get_device("cpu") if self._layout[name].on_host else self._device

    def to_host(self) -> dict[str, NDArray[Any]]:
        """Pixel by pixel, so that a stored model does not depend on the size of a tile."""
        arrays = {}
        for name, field in self._layout.items():
            array = self._home(name).download(getattr(self, name))
            arrays[name] = untile(array, self._pixels) if field.tiled else array.copy()
        return arrays

    def read(self, stored: StoredModel) -> None:
        for name, field in self._layout.items():
            array = stored.array(name, field.whole_shape(self._pixels), field.dtype)
            self._home(name).copy_in(getattr(self, name), tile(array) if field.tiled else array)
