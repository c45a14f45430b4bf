"""Still images: finding, reading and writing them."""

import contextlib
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import BgcliError, UsageError
from bgcli.media.levels import RangeChoice, Values, choose_range
from bgcli.media.pixels import MAX_PIXELS, Name, Pixels, check_size

if TYPE_CHECKING:
    from PIL import Image  # imported where it is used, since most runs never need it

Mode = Literal["bgr", "bgra", "grey", "native"]

EXACT_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pnm")
ALPHA_SUFFIXES = (".png", ".tif", ".tiff", ".webp")
WRITABLE_SUFFIXES = (*EXACT_SUFFIXES, ".jpg", ".jpeg", ".webp")
IMAGE_SUFFIXES = (*WRITABLE_SUFFIXES, ".pbm", ".jpe", ".jfif", ".jp2", ".avif", ".ras", ".tga")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "PPM", "WEBP", "GIF", "JPEG2000", "AVIF", "SUN", "TGA")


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
def open_image(path: Name) -> Iterator["Image.Image"]:
    """Pillow's image, with every failure to read it turned into a message that names it."""
    from PIL import Image, UnidentifiedImageError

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
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BgcliError(f"cannot read {path}: {cause}; check the name and the file") from None


def read_image(
    path: Name,
    mode: Mode = "bgr",
    *,
    keep_depth: bool = False,
    value_range: RangeChoice | None = None,
) -> NDArray[Any]:
    """An upright uint8 image: (H, W, 3) "bgr", (H, W, 4) "bgra" or (H, W) "grey".

    "native" is "grey" for a grey file and "bgr" otherwise. Deeper images keep their top 8 bits,
    unless they are given a `value_range`. With `keep_depth`, a 16-bit grey file read as grey
    stays uint16.
    """
    with open_image(path) as image:
        values = stored_values(image, alpha=mode == "bgra")
    if values.dtype == np.uint8:
        return in_mode(values, mode)
    if value_range:
        return in_mode(choose_range([values], value_range).to_bytes(values), mode)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        values = values * (65535 if values.max() <= 1 else 257 if values.max() <= 255 else 1)
    deep = values.clip(0, 65535).astype(np.uint16)
    if keep_depth and mode == "grey" and deep.ndim == 2:
        return deep
    return in_mode((deep >> 8).astype(np.uint8), mode)


def stored_values(image: "Image.Image", alpha: bool = False) -> Values:
    """Upright and at their own depth: (H, W) grey, (H, W, 3) BGR or, with `alpha`, BGRA."""
    from PIL import ImageOps

    file: Any = image
    if image.format == "PNG" and not alpha and any(t.args == "RGB;16B" for t in file.tile):
        return _deep_colour(file.filename)
    if image.format == "TIFF":
        file.filename = ""  # or Pillow 12 maps a sideways page into memory with its sides swapped
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":
        return np.array(image)
    if image.mode == "P":
        image = image.convert("RGBA")
    stored, order = ("RGB", "BGR") if image.mode not in ("1", "L", "LA") else ("L", "L")
    if alpha:
        stored, order = "RGBA", "BGRA"
    if image.mode != stored:
        image = image.convert(stored)
    pixels = np.frombuffer(bytearray(image.tobytes("raw", order)), np.uint8)
    return pixels.reshape(image.height, image.width, *([len(order)] if order != "L" else []))


def _deep_colour(path: Name) -> Values:
    """Pillow would keep only the top 8 bits of a 16-bit colour PNG."""
    from imagecodecs import png_decode

    return png_decode(Path(path).read_bytes())[..., 2::-1]


def in_mode(pixels: Pixels, mode: Mode) -> Pixels:
    if pixels.ndim == 3 and mode == "grey":
        from PIL import Image

        size = pixels.shape[1::-1]
        return np.array(Image.frombytes("RGB", size, pixels.tobytes(), "raw", "BGR").convert("L"))
    if pixels.ndim == 2 and mode in ("bgr", "bgra"):
        return np.dstack([pixels] * 3 + [np.full_like(pixels, 255)] * (mode == "bgra"))
    return pixels


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """A grey or BGR image at another size: averaged when it shrinks, interpolated otherwise."""
    if pixels.shape[:2] == (height, width):
        return pixels
    from PIL import Image

    method = Image.Resampling.BOX if width <= pixels.shape[1] else Image.Resampling.BICUBIC
    return np.array(Image.fromarray(pixels).resize((width, height), method))


def check_image_name(name: Name, option: str, allowed: tuple[str, ...] = WRITABLE_SUFFIXES) -> None:
    if Path(name).suffix.lower() not in allowed:
        raise UsageError(f"{option} cannot be written as {name}; use one of {', '.join(allowed)}")


def write_image(path: Name, pixels: NDArray[Any]) -> None:
    """Save (H, W) uint8 or uint16, (H, W, 3) BGR or (H, W, 4) BGRA, in the suffix's format.

    It writes in place: for a user's output, give it the path from `Outputs.file`.
    """
    from PIL import Image

    check_image_name(path, "an image")
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    suffix = Path(path).suffix.lower()
    lossy = suffix in (".jpg", ".jpeg", ".webp")
    options: dict[str, Any] = {"quality": 95} if lossy else {"compress_level": 1}
    Image.fromarray(pixels).save(path, **options)
