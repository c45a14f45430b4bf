"""A short run over the whole picture, whose only output is the editor's page."""

import base64
import io
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from PIL import Image

from bgcli.errors import UsageError
from bgcli.jobs.regions.config import (
    PLACES,
    edited_config,
    places_of,
    read_text,
    text_around_places,
)
from bgcli.jobs.run import RunJob, Settings
from bgcli.jobs.run.places import check_places
from bgcli.jobs.settings import DeviceOptions, OutputOptions, TimeOptions, config_option
from bgcli.jobs.values import moment
from bgcli.media import Name, Outputs, is_stream
from bgcli.media.writing.outputs import writing
from bgcli.options import REQUIRED, option
from bgcli.presets import config_path
from bgcli.writers.pages import write_page
from bgcli.writers.stills import shown_size

_FILE_SECONDS, _STREAM_SECONDS = 120, 20
_LONGEST_SIDE, _LONGEST_HEAT_SIDE = 2560, 960


class RegionsOptions(TimeOptions, DeviceOptions, OutputOptions):
    out: str = option(REQUIRED, "The page, such as regions.html.")
    config: tuple[str, ...] = config_option("Start from its places, and keep the rest of it.")
    end: float | datetime | None = option(
        None,
        "Gather the heat map until then. Default: 2 minutes, or 20 s of a stream.",
        read=moment,
        metavar="TIME",
    )

    def check(self) -> None:
        if Path(self.out).suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"--out is a web page, so end its name with .html; got {self.out}")

    def run_settings(self) -> Settings:
        return Settings.resolve(vars(self) | {"out": None})


class RegionsJob(RunJob):
    """The config's method is used, but not its regions: the heat shows what they would hide."""

    def __init__(
        self, source: list[str], options: RegionsOptions, stored: Settings, **more: Any
    ) -> None:
        self._out, self._stored = options.out, stored
        check_places(stored)
        seconds = _STREAM_SECONDS if is_stream(source[0]) else _FILE_SECONDS
        start, end = stored.start or 0.0, options.end
        if end is None:
            end = start + timedelta(0, seconds) if isinstance(start, datetime) else start + seconds
        unset = dict.fromkeys([*stored.outputs, "interval", "classify"]) | dict.fromkeys(PLACES, ())
        super().__init__(source, stored.changed(**unset, end=end), **more)

    def open_outputs(self, also_read: Iterable[Name | None] = ()) -> Outputs:
        outputs = super().open_outputs(also_read)
        self._path = outputs.file(self._out, "--out")
        return outputs

    def check(self) -> None:
        self.wanted = self.wanted._replace(labels=True, frames=True)
        super().check()

    def start(self) -> None:
        super().start()
        self._survey = self.wiring.add_survey()

    def finish(self) -> None:
        super().finish()
        info, survey, stored = self.video.info, self._survey, self._stored
        if survey.is_empty:
            return
        edited, size = edited_config(stored.config), shown_size(info, _LONGEST_SIDE)
        all_text = "\n".join(map(read_text, stored.config_files))
        places = places_of(stored, all_text, (info.width, info.height))
        data = {
            "width": info.width,
            "height": info.height,
            "start": survey.start,
            "end": survey.end,
            "ticks": survey.ticks(),
            "places": [asdict(each) for each in places],
            "in_percent": any("%" in each for name in PLACES for each in getattr(stored, name)),
            "config_around": text_around_places(read_text(config_path(edited) if edited else None)),
            "config_name": Path(edited).name
            if edited and Path(edited).is_file()
            else "regions.toml",
        }
        with writing(self._out):
            write_page(
                self._path,
                "regions.html",
                f"Regions of {Path(info.name).name if info.repeatable else info.name}",
                data,
                aspect=size[0] / size[1],
                scene=_embedded(survey.scene(size), "jpeg"),
                heat=_embedded(survey.heat(shown_size(info, _LONGEST_HEAT_SIDE)), "png"),
            )


def _embedded(image: Image.Image, kind: str) -> str:
    image.save(file := io.BytesIO(), kind, quality=88)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
