"""What a run must find, as follows from its outputs."""

from collections.abc import Collection
from typing import NamedTuple, Self

from bgcli.errors import UsageError
from bgcli.jobs.run.settings import TABLES, Settings
from bgcli.media import is_image, is_pattern
from bgcli.media.writing.outputs import is_device
from bgcli.writers.base import Watcher

_OF_EVENTS = {"events", "starts", "clips", "review", "reel"}
_OF_TRACKS = {"objects", "tracks", "crossings", "counts", "mot", "index"}


class Wanted(NamedTuple):
    masks: bool = False
    labels: bool = False
    """Masks of the cells, for a survey."""
    tracks: bool = False
    events: bool = False
    measures: bool = False
    frames: bool = False
    """Whether some output must be given each frame as it passes, and so in this process."""
    in_step: bool = False
    """Whether one needs the model as each frame left it."""

    @classmethod
    def of(
        cls, settings: Settings, rows: Collection[str] = (), watcher: Watcher | None = None
    ) -> Self:
        names = {*settings.outputs, *rows}
        if settings.interval is not None and "counts" not in names:
            raise UsageError("--interval is a length of time for --counts; give both")
        if unknown := set(rows) - set(TABLES):
            raise UsageError(f"rows may name {', '.join(TABLES)}; got {min(unknown)!r}")
        if names & {"crossings", "counts"} and not settings.line:
            raise UsageError("--crossings and --counts need a line; add --line NAME=X1,Y1,X2,Y2")
        events = bool(names & _OF_EVENTS or (watcher and watcher.needs_tracks))
        tracks = events or bool(names & _OF_TRACKS) or settings.shows_tracks
        if settings.classify and not tracks:
            raise UsageError("--classify labels objects; add --objects, or --overlay --draw boxes")
        out, background = settings.out, settings.background
        in_step = bool(background and (is_pattern(background) or not is_image(background)))
        is_drawn_later = settings.shows_tracks and "mask" not in settings.draw
        shows_masks = bool(settings.cutout or watcher or (settings.overlay and not is_drawn_later))
        is_piped = bool(out and (out == "-" or is_device(out)))
        return cls(
            masks=shows_masks or bool(out),
            labels=bool(names & {"review", "heat_map", "index"}),
            tracks=tracks,
            events=events,
            measures="tracks" in names,
            frames=shows_masks or is_piped or in_step,
            in_step=in_step,
        )
