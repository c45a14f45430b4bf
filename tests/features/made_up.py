"""Images and models that the tests draw for themselves."""

import numpy as np
from PIL import Image, ImageDraw

from bgcli.bench.features import untrained_recogniser
from bgcli.features.windows import Layout


def random_recogniser(device, cell=2):
    """Its floors reject some windows early."""
    return untrained_recogniser(device, Layout(24, 16, cell, gradients=True), trees=12, floor=-1.5)


def texture(kind, random, size=(48, 48)):
    """Noisy "stripes", "checks" or "grain", at any angle."""
    y, x = np.indices(size)
    angle = random.uniform(0, np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    waves = {
        "stripes": np.sin(along * 0.9),
        "checks": np.sin(along * 0.9) * np.sin(across * 0.9),
        "grain": random.uniform(-1, 1, size),
    }
    return (128 + 80 * waves[kind] + random.normal(0, 3, size)).clip(0, 255).astype("u1")


def clutter(random, height, width):
    picture = Image.new("L", (width, height), int(random.integers(90, 170)))
    pen = ImageDraw.Draw(picture)
    for _ in range(height * width // 150):
        x, y = random.integers(-5, (width, height))
        box = x, y, x + random.integers(2, 12), y + random.integers(2, 12)
        (pen.rectangle, pen.line)[random.integers(2)](box, int(random.integers(60, 200)))
    return (np.asarray(picture) + random.normal(0, 3, (height, width))).clip(0, 255).astype("u1")


def with_cart(image, x, y, width):
    """A light body on two dark wheels, 5 wide to 3 high."""
    picture = Image.fromarray(image)
    pen, unit = ImageDraw.Draw(picture), width / 30
    pen.rectangle((x + 3 * unit, y + 3 * unit, x + 26 * unit, y + 11 * unit), 235)
    for left in 5, 18:
        pen.ellipse((x + left * unit, y + 9 * unit, x + (left + 6) * unit, y + 15 * unit), 15)
    return np.array(picture)


def save_classes(folder, classes):
    for name, images in classes.items():
        (folder / name).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{number}.png")
    return folder
