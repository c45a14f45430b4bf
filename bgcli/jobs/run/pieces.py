"""A long recording as pieces, each of which can be measured by itself."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

from bgcli import __version__
from bgcli.jobs.run.measuring import Listener, Pass
from bgcli.jobs.run.recipe import digest
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.run.settings import Settings
from bgcli.media import Video, VideoInfo
from bgcli.tracking.scale import Views
from bgcli.tracking.tracer import Tracer
from bgcli.writers.base import Remarks

_SKIPPED = 4.5  # frames after a cut, whose decoding may complain that they lack a past
_LEAD_IN, _LEAD_IN_FRAMES, _LEAD_IN_STEPS = 4.0, 25, 6  # seconds, the source's frames, and ours
_ROUNDING = 1e-7  # as a reader's end has


@dataclass(frozen=True)
class Piece:
    """Its frames are those from `since` to `end`. The model begins a lead-in before them."""

    number: int
    info: VideoInfo
    """Its selection runs from the lead-in to the end of the run, so that a model can look ahead."""
    since: float = -math.inf
    end: float | None = None
    origin: float | None = None
    """The time at which the run begins, if that is in an earlier piece."""
    first_number: int = 0
    """Of the run's first frame."""
    is_last: bool = True
    is_final: bool = False
    """Whether it stays as it is when the recording grows."""
    layout: Sequence[object] = ()
    """Where the files that it reads lie on the timeline."""

    @property
    def is_whole(self) -> bool:
        return self.is_last and not self.number

    def recipe(self, settings: dict[str, Any]) -> str:
        """Of all that its measurement depends on, but for the footage."""
        info = self.info
        source = info.rate, info.time_base, info.frames, info.ranges, info.selection, self.layout
        bounds = self.since, self.end, self.origin, self.first_number
        return digest(__version__, settings, source, bounds)


def pieces_of(video: Video, settings: Settings, segmenter: Segmenter) -> Iterator[Piece]:
    """They are found as they are asked for, since that takes a pass over the packets."""
    info = video.info
    reach = segmenter.model.reach(info.interval, lasting=bool(settings.subjects))
    whole = Piece(0, info, layout=_layout(info, -math.inf, math.inf))
    if not info.segments or settings.needs_one_pass or reach is None:
        yield whole
        return
    from bgcli.media.reading.cuts import cuts_of, end_before, excerpt, key_frame_from

    origin = max(info.selection.start or 0, info.segments[0].start)
    lead_in = max(_LEAD_IN, _LEAD_IN_FRAMES / info.rate, _LEAD_IN_STEPS * info.interval)
    starts = (cut + _SKIPPED / info.rate for cut in cuts_of(info))
    for number, (start, following) in enumerate(pairwise(chain([None], starts, [None]))):
        if not (number or following):
            yield whole
            return
        began, last = start or origin, info.selection.end or math.inf
        end = following + lead_in if following else info.selection.end
        horizon = end_before(info, min(began + reach, last))
        frames = math.ceil((horizon - began) / info.interval - _ROUNDING)
        selection = replace(info.selection, start=start or info.selection.start)
        window = began - reach, max(horizon, end or math.inf)
        yield Piece(
            number,
            replace(excerpt(info, *window), selection=selection, frames=frames),
            start + lead_in - _ROUNDING if start else -math.inf,
            end,
            origin if start else None,
            video.first_number or 0,
            is_last=not following,
            is_final=key_frame_from(info, window[1] + 1) < math.inf,
            layout=_layout(info, *window),
        )


def expected_count(info: VideoInfo) -> int:
    """Of a recording that is cut."""
    from bgcli.media.reading.cuts import length_of_pieces

    return max(2, round((info.frames or 10**9) * info.interval / length_of_pieces(info) + 0.25))


def _layout(info: VideoInfo, start: float, end: float) -> list[object]:
    if not info.segments:
        return []
    from bgcli.media.reading.cuts import segments_between

    between = segments_between(info.segments, start, end)
    return [(each.start, each.shift, each.first_number) for each in between]


def measure(
    piece: Piece,
    settings: Settings,
    segmenter: Segmenter,
    listeners: Sequence[Listener],
    *,
    views: Views | None = None,
    in_step: bool = False,
) -> Iterator[int]:
    """One that is not the whole recording. It yields its progress, in frames.

    A run without hindsight gives the `views` that its pieces share, one after another.
    """
    from bgcli.media.reading.cuts import PieceOfFiles

    card = segmenter.model.device if settings.decoder == "cuda" else None
    with contextlib.ExitStack() as resources:
        with segmenter.model.device.current():
            segmenter.begin(piece.info, piece.origin, with_spots=not piece.number)
        video = PieceOfFiles(piece.info, piece.end, piece.first_number, settings.threads, card)
        resources.enter_context(video)
        tracer = Tracer(
            segmenter.grid,
            settings.subjects,
            is_prompt=bool(views),
            is_piece=True,
            views=views,
            since=piece.since,
        )
        walk = resources.enter_context(Pass(video, segmenter, tracer, listeners, since=piece.since))
        if not video.is_empty:
            for _ in walk.steps(1 if in_step else settings.batch, in_step=in_step):
                yield walk.progress
            walk.finish()
    for listener in listeners:
        listener.heed(Remarks(warnings=video.warnings, faults=[*video.faults.items()]))
