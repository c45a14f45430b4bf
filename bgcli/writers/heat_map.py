"""Where things moved, as a picture of the empty scene with a scale below it."""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from bgcli.media import Outputs, VideoInfo, format_time, write_image
from bgcli.media.pixels import MAX_SIDE
from bgcli.media.writing.outputs import writing
from bgcli.writers.base import Writer
from bgcli.writers.stills import shown_size
from bgcli.writers.survey import Survey, heat_colours

_LEAST_SIDE = 640  # for the longer one
_LEAST_WIDTH = 360  # that the scale needs
_PAPER, _INK = "#14171c", "#e8ebef"


class HeatMap(Writer):
    def __init__(self, outputs: Outputs, name: str, info: VideoInfo, survey: Survey) -> None:
        self._name, self._path = name, outputs.file(name, "--heat-map")
        self._survey = survey
        width, height = shown_size(info, MAX_SIDE)
        factor = max(1, _LEAST_SIDE / max(width, height))
        self._size = round(width * factor), round(height * factor)

    def finish(self) -> None:
        if self._survey.is_empty:
            return
        width, height = max(self._size[0], _LEAST_WIDTH), self._size[1]
        unit = max(12, width // 64)
        picture = Image.new("RGB", (width, height + 6 * unit), _PAPER)
        # In grey, so that every colour is one of the scale's.
        scene = ImageEnhance.Brightness(self._survey.scene(self._size).convert("L")).enhance(0.85)
        heat = self._survey.heat(self._size).convert("RGBA")
        picture.paste(scene)
        picture.paste(heat, mask=heat)
        self._draw_scale(picture, height, unit)
        with writing(self._name):
            write_image(self._path, np.asarray(picture)[..., ::-1])

    def _draw_scale(self, picture: Image.Image, top: int, unit: int) -> None:
        survey, pen = self._survey, ImageDraw.Draw(picture)
        pen.font = ImageFont.load_default(unit)
        ticks, length = survey.ticks(), picture.width - 2 * unit
        span = " to ".join(format_time(time)[:-4] for time in (survey.start, survey.end))
        title = "Time in motion" if ticks else "Nothing moved"
        pen.text((unit, top + 1.4 * unit), f"{title} from {span}", _INK, anchor="lm")
        if ticks:
            bar = Image.fromarray(np.tile(heat_colours(length), (unit, 1, 1)))
            picture.paste(bar, (unit, top + round(2.5 * unit)))
        for place, label in ticks:
            x, anchor = unit + place * (length - 1), "rm" if place == 1 else "mm"
            pen.line((x, top + 3.5 * unit, x, top + 3.9 * unit), _INK)
            pen.text((x, top + 4.7 * unit), label, _INK, anchor=anchor)
