"""Local binary patterns of images."""

import functools
import math
from typing import Any

import numpy as np

from bgcli.devices import Device, DeviceArray
from bgcli.errors import UsageError
from bgcli.image.arrays import as_images, check_fits, device_for, grey_of, scratch_for
from bgcli.kernels.texture.lbp import Circle, label_patterns
from bgcli.options import Option

METHODS = ("basic", "plain", "ri", "u2", "riu2", "var")
METHOD = Option("method", "riu2", "Which code each pixel gets.", choices=METHODS)
POINTS = Option("points", 8, "Samples on the circle.", 2, 32)
RADIUS = Option("radius", 1.0, "The circle's radius in pixels.", 0.01, 8191)

_SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def lbp(
    image: Any,
    points: int = 8,
    radius: float = 1,
    method: str = "riu2",
    device: str | Device = "auto",
    threads: int | None = None,
) -> Any:
    """The local binary pattern of each pixel (Ojala, Pietikäinen and Mäenpää, 2002).

    `image` is (H, W) grey or (H, W, 3) BGR, of any real type, or a batch of those with frames
    first. The result has the image's height and width, and is a CuPy array if the image is one.
    Pixels outside the image count as 0.

    Point p lies at angle 2πp / `points`, anticlockwise from the right, and sets bit p if it is at
    least the centre. `method` is one of

    - "basic": the eight pixels round the centre, without interpolation
    - "plain": the bits as they are
    - "ri": the least of their rotations
    - "u2": a label for each pattern with at most two changes, and one for the rest
    - "riu2": the count of ones for those patterns, and `points` + 1 for the rest
    - "var": the variance of the points, as float32

    Codes have the smallest unsigned type that holds them.
    """
    method = METHOD.check(method)
    circle = circle_of(POINTS.check(points), RADIUS.check(radius), method)
    chosen = device_for(device, threads)
    images = as_images(image, chosen)
    check_operator_fits(images.size, circle, "image")
    scratch = scratch_for(chosen)

    def work(frames: DeviceArray, codes: DeviceArray) -> None:
        grey = grey_of(chosen, scratch, frames, circle.reach)
        chosen.launch(label_patterns, codes.shape, grey, codes, circle, method)

    dtype = code_type(method, len(circle.points))
    return images.like_input(
        chosen.map_batches(work, images.frames, images.size, dtype, images.batch)
    )


def code_count(method: str, points: int) -> int:
    counts = {
        "u2": points * (points - 1) + 3,
        "riu2": points + 2,
        "completed": 2 * (points + 2) ** 2,
        "var": 1,
    }
    return counts.get(method, 1 << points)


def code_type(method: str, points: int) -> np.dtype[Any]:
    return np.dtype("f4") if method == "var" else np.min_scalar_type(code_count(method, points) - 1)


def check_operator_fits(size: tuple[int, ...], circle: Circle, name: object) -> None:
    check_fits(size, (2 * circle.reach + 1,) * 2, name, "operator")


@functools.lru_cache(maxsize=256)
def circle_of(points: int, radius: float, method: str = "plain") -> Circle:
    """Where the points lie, as bilinear weights of whole pixels."""
    if method == "basic" and (points, radius) != (8, 1):
        raise UsageError(
            f"basic always has 8 points at radius 1, got {points} at {radius:g}; use method plain"
        )
    angles = (2 * math.pi * point / points for point in range(points))
    # Rounded so that a point which lies on a row or column, in theory, really does.
    round_places = [
        (round(-radius * math.sin(a), 5), round(radius * math.cos(a), 5)) for a in angles
    ]
    taps: dict[tuple[int, int], int] = {}
    weighted = []
    for row, column in _SQUARE if method == "basic" else round_places:
        groups: dict[float, list[int]] = {}
        for down, row_share in _shares(row):
            for right, column_share in _shares(column):
                if down or right:  # the centre differs from itself by nothing
                    tap = taps.setdefault((down, right), len(taps))
                    groups.setdefault(round(row_share * column_share, 12), []).append(tap)
        weighted.append(tuple((weight, tuple(groups[weight])) for weight in sorted(groups)))
    return Circle(math.ceil(round(radius, 5)), tuple(taps), tuple(weighted))


def _shares(place: float) -> list[tuple[int, float]]:
    low = math.floor(place)
    return [(low, 1.0)] if place == low else [(low, low + 1 - place), (low + 1, place - low)]


def picture_of(codes: Any, method: str, points: int, white: int = 255) -> Any:
    """Host codes as 8-bit grey. VAR shows as its deviation, with a quarter of `white` at 255."""
    if method == "var":
        return np.minimum(np.sqrt(codes) * np.float32(4 * 255 / white), 255).astype(np.uint8)
    count = code_count(method, points)
    if count <= 256:
        return codes * np.uint8(255 // (count - 1))
    return (codes // -(-count // 256)).astype(np.uint8)
