"""Draws the made-up images that the pages on textures and recognition work with.

python samples/draw_classes.py FOLDER
"""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Grey = NDArray[np.uint8]
TEXTURES = "stripes", "checks", "grain"
CARTS = [(-2, 90, 30), (20, 15, 30), (70, 60, 51), (125, 10, 72)]
"""The x, y and width of each cart in the street."""


def texture(kind: str, random: np.random.Generator, size: tuple[int, int] = (48, 48)) -> Grey:
    """One of `TEXTURES`, noisy and at any angle."""
    y, x = np.indices(size)
    angle = random.uniform(0, np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    waves = {
        "stripes": np.sin(along * 0.9),
        "checks": np.sin(along * 0.9) * np.sin(across * 0.9),
        "grain": random.uniform(-1, 1, size),
    }
    return (128 + 80 * waves[kind] + random.normal(0, 3, size)).clip(0, 255).astype(np.uint8)


def clutter(random: np.random.Generator, height: int, width: int) -> Grey:
    picture = Image.new("L", (width, height), int(random.integers(90, 170)))
    pen = ImageDraw.Draw(picture)
    for _ in range(height * width // 150):
        x, y = random.integers(-5, (width, height))
        box = x, y, x + random.integers(2, 12), y + random.integers(2, 12)
        (pen.rectangle, pen.line)[random.integers(2)](box, int(random.integers(60, 200)))
    noisy = np.asarray(picture) + random.normal(0, 3, (height, width))
    return noisy.clip(0, 255).astype(np.uint8)


def with_cart(image: Grey, x: int, y: int, width: int) -> Grey:
    """A light body on two dark wheels, in a box 5 wide to 3 high."""
    picture = Image.fromarray(image.copy())  # from 13 on, Pillow draws on the array itself
    pen, unit = ImageDraw.Draw(picture), width / 30
    pen.rectangle((x + 3 * unit, y + 3 * unit, x + 26 * unit, y + 11 * unit), 235)
    for left in 5, 18:
        pen.ellipse((x + left * unit, y + 9 * unit, x + (left + 6) * unit, y + 15 * unit), 15)
    return np.array(picture)


def street() -> Grey:
    scene = clutter(np.random.default_rng(3), 120, 200)
    for cart in CARTS:
        scene = with_cart(scene, *cart)
    return scene


def save_classes(folder: Path, classes: Mapping[str, Iterable[Grey]]) -> Path:
    for name, images in classes.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{number}.png")
    return folder


def draw_textures(folder: Path) -> None:
    random = np.random.default_rng(0)
    for part in "train", "test":
        save_classes(folder / part, {k: [texture(k, random) for _ in range(6)] for k in TEXTURES})


def draw_carts(folder: Path) -> None:
    random = np.random.default_rng(1)
    for part in "train", "test":
        empty = [clutter(random, 18, 30) for _ in range(120)]
        classes = {"cart": [with_cart(each, 0, 0, 30) for each in empty[:60]], "road": empty[60:]}
        save_classes(folder / part, classes)


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else ".")
    draw_textures(root / "textures")
    draw_carts(root / "patches")
    Image.fromarray(street()).save(root / "street.png")
