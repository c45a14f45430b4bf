"""Still images: finding, reading and writing them."""

import contextlib
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from bgcli.errors import BgcliError, UsageError
from bgcli.media.reading.reader import MAX_PIXELS, Pixels, check_size

Name = str | os.PathLike[str]
Mode = Literal["bgr", "bgra", "grey", "native"]

EXACT_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm")
ALPHA_SUFFIXES = (".png", ".tif", ".tiff", ".webp")
WRITABLE_SUFFIXES = (*EXACT_SUFFIXES, ".jpg", ".jpeg", ".webp")
IMAGE_SUFFIXES = (*WRITABLE_SUFFIXES, ".pbm", ".jpe", ".jfif", ".jp2", ".avif", ".ras", ".tga")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "GIF", "JPEG2000", "AVIF", "SUN", "TGA")
_GREY_MODES = ("1", "L", "LA", "I", "F", "I;16", "I;16L", "I;16B")


def is_image(name: Name) -> bool:
    return Path(name).suffix.lower() in IMAGE_SUFFIXES


def natural_order(path: Name) -> list[tuple[str, int]]:
    """A sort key that puts 2.png before 10.png, in any letter case."""
    parts = re.findall(r"([^0-9]*)([0-9]*)", os.fspath(path).lower())
    return [(text, int(digits or -1)) for text, digits in parts]


def list_images(folder: Name) -> list[Path]:
    """A folder's images in natural order, without hidden and other files."""
    found = (p for p in Path(folder).iterdir() if is_image(p) and not p.name.startswith("."))
    return sorted((path for path in sorted(found) if not path.is_dir()), key=natural_order)


@contextlib.contextmanager
def open_image(path: Name) -> Iterator[Image.Image]:
    """Pillow's image, with every failure to read it turned into a message that names it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # our own size limit is the lower one
            opened = Image.open(path, formats=_FORMATS)
        with opened as image:
            check_size(str(path), *image.size)
            yield image
    except Image.DecompressionBombError:
        raise BgcliError(
            f"{path} is past the limit of {MAX_PIXELS:,} pixels; scale it down first"
        ) from None
    except UnidentifiedImageError:
        raise BgcliError(f"cannot read {path} as an image; give a PNG, JPEG or TIFF") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BgcliError(f"cannot read {path}: {cause}; check the name and the file") from None


def read_image(path: Name, mode: Mode = "bgr", *, keep_depth: bool = False) -> NDArray[Any]:
    """An upright uint8 image: (H, W, 3) "bgr", (H, W, 4) "bgra" or (H, W) "grey".

    "native" is "grey" for a grey file and "bgr" otherwise. Deeper images keep their top 8 bits,
    except that with `keep_depth` a 16-bit grey file read as grey stays uint16.
    """
    with open_image(path) as image:
        return to_pixels(image, mode, keep_depth=keep_depth)


def to_pixels(image: Image.Image, mode: Mode, *, keep_depth: bool = False) -> NDArray[Any]:
    ImageOps.exif_transpose(image, in_place=True)
    if mode == "native":
        mode = "grey" if image.mode in _GREY_MODES else "bgr"
    if image.mode[0] in "IF":  # Pillow's own conversion would clip these at 255
        values = np.nan_to_num(np.asarray(image))
        if image.mode == "F":
            values = values * (65535 if values.max() <= 1 else 257 if values.max() <= 255 else 1)
        deep: NDArray[np.uint16] = values.clip(0, 65535).astype(np.uint16)
        if keep_depth and mode == "grey":
            return deep
        image = Image.fromarray((deep >> 8).astype(np.uint8))
    if image.mode == "P":
        image = image.convert("RGBA")
    stored, order = {"grey": ("L", "L"), "bgr": ("RGB", "BGR"), "bgra": ("RGBA", "BGRA")}[mode]
    if image.mode != stored:
        image = image.convert(stored)
    pixels = np.frombuffer(bytearray(image.tobytes("raw", order)), np.uint8)
    shape = (image.height, image.width)
    return pixels.reshape(shape if mode == "grey" else (*shape, len(order)))


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """A grey or BGR image at another size: averaged when it shrinks, interpolated otherwise."""
    if pixels.shape[:2] == (height, width):
        return pixels
    method = Image.Resampling.BOX if width <= pixels.shape[1] else Image.Resampling.BICUBIC
    return np.array(Image.fromarray(pixels).resize((width, height), method))


def check_image_name(name: Name, option: str, allowed: tuple[str, ...] = WRITABLE_SUFFIXES) -> None:
    if Path(name).suffix.lower() not in allowed:
        raise UsageError(f"{option} cannot be written as {name}; use one of {', '.join(allowed)}")


def write_image(path: Name, pixels: NDArray[Any]) -> None:
    """Save (H, W) uint8 or uint16, (H, W, 3) BGR or (H, W, 4) BGRA, in the suffix's format.

    It writes in place: for a user's output, give it the path from `Outputs.file`.
    """
    check_image_name(path, "an image")
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    suffix = Path(path).suffix.lower()
    lossy = suffix in (".jpg", ".jpeg", ".webp")
    options: dict[str, Any] = {"quality": 95} if lossy else {"compress_level": 1}
    Image.fromarray(pixels).save(path, **options)
