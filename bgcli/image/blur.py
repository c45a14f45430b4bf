"""Gaussian blur of planes on a device."""

import math

import numpy as np

from bgcli.devices import Device, DeviceArray, Scratch
from bgcli.kernels.image.blur import blur_along


def gaussian_blur(
    device: Device, scratch: Scratch, planes: DeviceArray, deviation: float, cutoff: float = 3
) -> DeviceArray:
    """(N, H, W) planes as blurred floats. The bell ends at `cutoff` deviations."""
    reach = math.ceil(cutoff * deviation)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    weights = device.upload((bell / bell.sum()).astype(np.float32))
    for axis in (1, 2):
        source, planes = planes, scratch(f"blurred {axis}", planes.shape, np.float32)
        device.launch(blur_along, planes.shape, source, planes, weights, axis)
    return planes
