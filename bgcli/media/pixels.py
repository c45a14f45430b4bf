"""What pictures and times are made of, and how large a picture may be."""

import os

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import BgcliError

Name = str | os.PathLike[str]
Pixels = NDArray[np.uint8]
Times = NDArray[np.float64]

MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192


def check_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise BgcliError(
            f"{name} is {width}x{height}, past the limit of {MAX_SIDE} a side and "
            f"{MAX_PIXELS:,} pixels; scale it down first"
        )
