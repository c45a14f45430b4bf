"""Between BGR bytes and a network's planes of RGB from 0 to 1."""

from ..image.colour import COLOURS, pack
from ..image.sampling import bilinear, project, value_at
from ..language import Array, Pixels, clamp, f32, floor, i32, kernel, mirror, to_byte


@kernel(axes=2, lanes=16)
def to_planes(y: int, x: int, image: Pixels, planes: Array) -> None:
    """`planes` may be larger than the image, which is then mirrored into the rest."""
    row, column = mirror(y, image.shape[0]), mirror(x, image.shape[1])
    for channel in COLOURS:
        planes[2 - channel, y, x] = f32(image[row, column, channel]) / 255.0


@kernel(axes=2, lanes=16)
def to_cutout(y: int, x: int, alpha: Array, colours: Array, cutout: Array) -> None:
    opacity = to_byte(alpha[y, x] * 255.0)
    colour = [to_byte(colours[2 - channel, y, x] * 255.0) for channel in COLOURS]
    cutout[y, x] = pack([*colour, opacity]) if opacity > 0 else 0


@kernel(axes=2, lanes=16)
def crop_to_planes(
    y: int, x: int, image: Pixels, left: float, top: float, wide: float, high: float, planes: Array
) -> None:
    """Each value is the mean of four pixels in its own `wide` by `high` part of the image."""
    rows = [min(i32(top + (f32(y) + n) * high), image.shape[0] - 1) for n in (0.25, 0.75)]
    columns = [min(i32(left + (f32(x) + n) * wide), image.shape[1] - 1) for n in (0.25, 0.75)]
    for channel in COLOURS:
        total = sum(i32(image[row, column, channel]) for row in rows for column in columns)
        planes[2 - channel, y, x] = f32(total) * (1 / (4 * 255))


@kernel(axes=2, lanes=16)
def paste_mask(y: int, x: int, mask: Array, homography: Array, cells: Array) -> None:
    """Raise each cell to the value at its place in `mask`, if it has one."""
    u, v = project(homography, f32(x), f32(y))
    if -1.0 < u < f32(mask.shape[1] + 1) and -1.0 < v < f32(mask.shape[0] + 1):
        left, top = floor(u - 0.5), floor(v - 0.5)
        corners = [value_at(mask, i32(top) + n // 2, i32(left) + n % 2) for n in range(4)]
        chance = bilinear(corners, v - 0.5 - top, u - 0.5 - left)
        cells[y, x] = clamp(chance, cells[y, x], 1.0)
