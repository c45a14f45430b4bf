"""The boxes of the regions in masks that lie on the host."""

import numpy as np
from numpy.typing import NDArray

from bgcli.devices import Device
from bgcli.models.regions import Regions


def find_blobs(device: Device, masks: NDArray[np.uint8]) -> list[NDArray[np.float64]]:
    return Regions(device).describe(device.upload(masks))
