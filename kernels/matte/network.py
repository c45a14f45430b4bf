"""Between BGR bytes and a network's planes of RGB from 0 to 1."""

from ..image.colour import COLOURS, pack
from ..language import Array, Pixels, f32, kernel, mirror, to_byte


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
