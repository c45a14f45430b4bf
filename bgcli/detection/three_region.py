"""Three-region Haar-like features and their Gaussian random projection (Luo, Zhong and others,
"A vehicle identification algorithm based on improved Haar-like feature")."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.detection.rectangles import sum_type, table_of
from bgcli.devices import Device, DeviceArray
from bgcli.errors import UsageError
from bgcli.image.arrays import WHOLE_TYPES, as_images, check_memory, device_for, scratch_for
from bgcli.kernels.haar import rectangles as haar
from bgcli.kernels.texture.histograms import weighted_sums
from bgcli.options import Option

SIGNS = (-2.0, 1.0, 1.0)
"""The weights of x1, x2 and x3."""
BOX = Option("box", 2, "The side of the box that slides over each region.", low=1)
REGION = Option("region", 0, "The side of each region; 0 is two thirds of the window.", low=0)
PROJECTIONS = Option("projections", 1, "The length of the projected vector.", low=1)
SEED = Option("seed", 0, "Seeds every random choice.", 0, 2**31 - 1)


def place_regions(
    size: tuple[int, int], region: int, box: int
) -> tuple[NDArray[np.int32], tuple[int, int]]:
    """The (top, left) of three regions, and the rows and columns of places that a box has in one.

    They lie at the top left, top right and bottom centre.
    """
    height, width = size
    high, wide = (region, region) if region else (-(-2 * height // 3), -(-2 * width // 3))
    if not (box <= high <= height and box <= wide <= width):
        raise UsageError(
            f"a {box}x{box} box must fit in a {wide}x{high} region, and that in the "
            f"{width}x{height} window; use a smaller box or region, or a larger window"
        )
    corners = [(0, 0), (0, width - wide), (height - high, (width - wide) // 2)]
    return np.array(corners, np.int32), (high - box + 1, wide - box + 1)


def three_region_features(
    image: Any,
    *,
    region: int = 0,
    box: int = 2,
    projections: int | None = None,
    seed: int = 0,
    device: str | Device = "auto",
    threads: int | None = None,
) -> Any:
    """Every x3 + x2 - 2·x1 of a uint8 or uint16 window, or of a batch of them.

    With n places for the box in a region, the result is (n, n, n), indexed by the places of x1, x2
    and x3. With `projections`, it is that many float32 numbers instead: the product of the features
    and a matrix of standard Gaussians divided by √n³, computed without listing either.
    """
    region, box, seed = REGION.check(region), BOX.check(box), SEED.check(seed)
    chosen = device_for(device, threads)
    images = as_images(image, chosen, types=WHOLE_TYPES)
    corners, (rows, columns) = place_regions(images.size, region, box)
    places, on_device, scratch = rows * columns, chosen.upload(corners), scratch_for(chosen)
    exact = sum_type(images, 2 * box * box)
    window = f"a {images.size[1]}x{images.size[0]} window"
    shape: tuple[int, ...]
    if projections is None:
        shape, dtype = (places,) * 3, exact
        check_memory(
            places**3,
            f"three-region features of {window}",
            "project them, or shrink it to a small window",
            items=len(images.frames),
            item_size=np.dtype(dtype).itemsize,
        )
    else:
        shape, dtype = (PROJECTIONS.check(projections),), np.float32
        remedy = "ask for fewer projections, or shrink it to a small window"
        check_memory(3 * places * shape[0], f"weights for {window}", remedy, item_size=12)
        check_memory(shape[0], "projections", remedy, items=len(images.frames))
        weights = chosen.upload(projection_weights(places, shape[0], seed))

    def work(frames: DeviceArray, features: DeviceArray) -> None:
        table = table_of(chosen, scratch, frames, exact)
        sums = scratch("sums", (len(frames), 3, rows, columns), dtype)
        chosen.launch(haar.slide_boxes, sums.shape, table, on_device, box, sums)
        if projections is None:
            sums = sums.reshape(len(frames), 3, places)
            chosen.launch(haar.three_region_features, features.shape, sums, features)
        else:
            sums = sums.reshape(len(frames), 3 * places)
            chosen.launch(weighted_sums, features.shape, sums, weights, features)

    batch = max(1, min(images.batch, (1 << 24) // math.prod(shape)))
    return images.like_input(chosen.map_batches(work, images.frames, shape, dtype, batch))


@functools.lru_cache(maxsize=1)
def projection_weights(places: int, projections: int, seed: int) -> NDArray[np.float32]:
    """What each box sum weighs in each projection: (3·places, projections).

    A box's weight is the sum of the n² Gaussians of the features that hold it. Those sums are
    drawn directly: they are independent but for one thing, that each region's have the same total.
    """
    random = np.random.default_rng(seed)
    weights = random.standard_normal((3, places, projections), np.float32)
    weights -= weights.mean(axis=1, keepdims=True)
    weights /= math.sqrt(places)
    weights += random.standard_normal(projections, np.float32) / places
    weights *= np.array(SIGNS, np.float32)[:, None, None]
    return weights.reshape(3 * places, projections)
