"""Draws street.mp4 and its true masks, street-truth.mp4: python samples/draw_clip.py [FOLDER]

The truth has CDnet's labels: 0 background, 50 shadow, 170 an outline that is not scored, and 255.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from bgcli.video import Outputs, VideoInfo, VideoWriter

WIDTH, HEIGHT, FRAMES, RATE = 320, 240, 200, 25
FINE = 3  # shapes are drawn this much larger, for smooth edges
# The frame at which a car enters, its lane's y, its pixels a frame, and its paint.
CARS = [(20, 150, 4.0, "#c0392b"), (55, 192, -5.0, "#2e6fbb"), (115, 150, 4.5, "#e8e4d8")]
Box = tuple[float, float, float, float]


class Layer:
    """A transparent drawing in the frame's coordinates."""

    def __init__(self) -> None:
        self.image = Image.new("RGBA", (WIDTH * FINE, HEIGHT * FINE))
        self.pen = ImageDraw.Draw(self.image)

    def box(self, box: Box, colour: str, radius: float = 0) -> None:
        x, y, width, height = (side * FINE for side in box)
        self.pen.rounded_rectangle((x, y, x + width, y + height), radius * FINE, colour)

    def over(self, picture: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The picture with this layer on it, and the layer's coverage."""
        pixels = np.asarray(self.image.reduce(FINE), float)
        cover = pixels[..., 3] / 255
        return picture + (pixels[..., :3] - picture) * cover[..., None], cover


def street(random: np.random.Generator) -> NDArray[np.float64]:
    layer = Layer()
    layer.box((0, 0, WIDTH, 100), "#9cc3e0")
    for left, top, wall in (4, 22, "#b5835f"), (84, 10, "#cdbb98"), (164, 32, "#96705c"):
        layer.box((left, top, 74, 100 - top), wall)
        for column in range(3):
            for y in range(top + 8, 84, 22):
                layer.box((left + 8 + 22 * column, y, 13, 13), "#47586b")
    layer.box((276, 60, 7, 42), "#5b4330")
    layer.box((0, 100, WIDTH, 32), "#b3aea3")
    layer.box((0, 132, WIDTH, 90), "#77787c")
    layer.box((0, 222, WIDTH, 18), "#5f8f4a")
    for left in range(6, WIDTH, 44):
        layer.box((left, 176, 24, 2), "#e8e8e0")
    grain = Image.fromarray(random.integers(0, 256, (HEIGHT // 2, WIDTH // 2), np.uint8))
    texture = np.asarray(grain.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)) / 255
    return layer.over(np.zeros((HEIGHT, WIDTH, 3)))[0] * (0.93 + 0.14 * texture[..., None])


def tree(number: int) -> Layer:
    layer, random = Layer(), np.random.default_rng(1)
    for x, y, phase, shade in random.random((130, 4)):
        sway = 1.5 * np.sin(number * 0.6 + 6.3 * phase)
        green = f"hsl(110, 45%, {22 + 20 * shade:.0f}%)"
        layer.box((250 + 50 * x + sway, 12 + 48 * y, 9, 8), green, 4)
    return layer


def movers(number: int) -> tuple[Layer, Layer]:
    """The things that move, and their shadows."""
    things, shadows = Layer(), Layer()
    for enters, y, speed, paint in CARS:
        x = (number - enters) * speed + (-64 if speed > 0 else WIDTH)
        shadows.box((x + 6, y + 14, 68, 13), "black", 6)
        things.box((x + 13, y - 12, 36, 16), paint, 6)
        things.box((x, y, 64, 16), paint, 5)
        for offset in 17, 32:
            things.box((x + offset, y - 9, 13, 9), "#24313f", 2)
        for offset in 8, 44:
            things.box((x + offset, y + 9, 13, 13), "#1b1b1d", 6.5)
    # A walker, who waits for a while.
    x = -14 + 1.4 * (np.clip(number - 10, 0, 100) + max(number - 170, 0))
    stride = 3 * np.sin(x * 0.35)
    shadows.box((x + 2, 121, 26, 6), "black", 3)
    for side in -1, 1:
        things.box((x + 3.5 + side * stride, 106, 5, 19), "#2c3550", 2)
    things.box((x, 88, 12, 21), "#e3a92b", 4)
    things.box((x + 1.5, 79, 9, 10), "#6b4430", 4.5)
    return things, shadows


def draw(folder: Path) -> None:
    random = np.random.default_rng(0)
    scene, info = street(random), VideoInfo(WIDTH, HEIGHT, RATE)
    with Outputs() as outputs:
        video = VideoWriter(outputs, folder / "street.mp4", info, "colour")
        truth = VideoWriter(outputs, folder / "street-truth.mp4", info, "mask")
        for number in range(FRAMES):
            things, shadows = movers(number)
            shadows.image = shadows.image.filter(ImageFilter.GaussianBlur(FINE))
            picture = tree(number).over(scene)[0]
            shade = shadows.over(picture)[1]
            picture, cover = things.over(picture * (1 - 0.3 * shade[..., None]))
            cloud = 1 - 0.05 * np.clip((number - 120) / 50, 0, 1)
            picture = picture * cloud + random.normal(0, 1.5, picture.shape)
            labels = np.select([cover > 0.9, cover > 0.1, shade > 0.3], [255, 170, 50])
            time = np.array([number / RATE])
            video.write(picture[None, ..., ::-1].clip(0, 255).astype(np.uint8, order="C"), time)
            truth.write(labels[None].astype(np.uint8), time)


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
