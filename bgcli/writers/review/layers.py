"""Clear pictures that the page lays over the empty scene: the paths, and the lines and zones."""

import math
from typing import Any

from PIL import Image, ImageDraw, ImageFilter

from bgcli.media import VideoInfo
from bgcli.tracking.objects import TrackedFrame
from bgcli.tracking.places import Places, Point
from bgcli.writers.stills import Size

# Going right, down, left and up. The page's key has the same colours.
DIRECTION_COLOURS = (255, 176, 32), (255, 96, 160), (56, 200, 255), (120, 235, 110)
_LONGEST_SIDE = 1280
_STRIDE = 0.3  # of a thing's side; shorter steps would show only how its outline shakes
_ZONE_FILL, _ZONE_EDGE, _LINE = (255, 255, 255, 36), (255, 255, 255, 220), (255, 240, 90, 255)


def _layer_size(info: VideoInfo) -> Size:
    factor = _LONGEST_SIDE / max(info.width, info.height)
    return max(1, round(info.width * factor)), max(1, round(info.height * factor))


def _new_layer(size: Size, colours: list[tuple[int, ...]]) -> Image.Image:
    """Index 0 is clear, and the colours follow."""
    layer = Image.new("P", size)
    layer.putpalette([0, 0, 0, 0, *(value for colour in colours for value in colour)], "RGBA")
    return layer


class Paths:
    """Each step is drawn as it comes, so that any number of tracks take the same memory."""

    def __init__(self, info: VideoInfo) -> None:
        self.layer = _new_layer(_layer_size(info), [(*each, 255) for each in DIRECTION_COLOURS])
        self._pen, self._factor = ImageDraw.Draw(self.layer), self.layer.width / info.width
        self._last: dict[int, Point] = {}

    def add(self, frame: TrackedFrame) -> None:
        for thing in frame.objects:
            x, y = here = thing.centre_x * self._factor, thing.centre_y * self._factor
            last = self._last.setdefault(thing.track, here)
            if math.dist(last, here) > max(4, _STRIDE * math.sqrt(thing.area) * self._factor):
                quarter = round(math.atan2(y - last[1], x - last[0]) / (math.pi / 2)) % 4
                self._pen.line((*last, x, y), 1 + quarter, 6)
                self._last[thing.track] = here
        for track in frame.ended:
            self._last.pop(track, None)


def draw_places(info: VideoInfo, places: Places) -> tuple[Image.Image, list[dict[str, Any]]]:
    """The layer, and where on it each name goes, as shares of its sides."""
    layer = _new_layer(_layer_size(info), [_ZONE_FILL, _ZONE_EDGE, _LINE])
    pen, factor, names = ImageDraw.Draw(layer), layer.width / info.width, []
    for name, pixels in places.zones:
        inside = Image.fromarray(pixels).resize(layer.size)
        grown = inside.convert("L").filter(ImageFilter.BoxBlur(2))
        layer.paste(1, mask=inside)
        layer.paste(2, mask=grown.point(lambda level: 255 * (0 < level < 255), "1"))
        left, top, right, bottom = inside.getbbox() or (0, 0, 0, 0)
        names.append((name, (left + right) / 2, (top + bottom) / 2))
    for line in places.lines:
        x1, y1, x2, y2 = (value * factor for value in (*line.start, *line.end))
        pen.line((x1, y1, x2, y2), 3, 8)
        names.append((line.name, (x1 + x2) / 2, (y1 + y2) / 2))
    return layer, [{"name": n, "x": x / layer.width, "y": y / layer.height} for n, x, y in names]
