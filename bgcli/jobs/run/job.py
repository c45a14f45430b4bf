"""One run, from its input to its finished outputs."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bgcli.devices import Device, get_device
from bgcli.jobs.run.segmenter import Segmenter
from bgcli.jobs.run.settings import Settings, resolve_settings
from bgcli.jobs.run.wiring import Wiring, check_names
from bgcli.media import Name, Outputs, Source, Video, is_image, open_video

Progress = Callable[[int, int | None], None]

_SETTLING = 5.0  # seconds; a run that fails at once should say nothing but why

log = logging.getLogger("bgcli")


@dataclass(frozen=True)
class Result:
    frames: int
    device: str
    algo: str
    width: int  # of the source
    height: int
    seconds: float
    frames_expected: int | None  # from the source's duration, so only roughly
    damage: list[str]  # empty after a clean run
    dropped: int  # frames of a live source
    resets: int
    events: int | None  # None if no output needed them
    tracks: int | None
    outputs: dict[str, str]

    @property
    def damaged(self) -> bool:
        return bool(self.damage)


def run(
    source: Source, *, config: Name | None = None, progress: Progress | None = None, **options: Any
) -> Result:
    """`bgcli run` as a call: `run("in.mp4", algo="mog2", out="mask.mp4", set={"history": 200})`.

    Each option is a keyword in snake case, and a list of files is one recording.
    `progress(done, total)` is called after each batch. A damaged input raises nothing: what could
    be read is kept, and the result says so.
    """
    return run_job(source, resolve_settings(options, config), progress=progress, config=config)


def files_read(settings: Settings) -> list[str]:
    """What a run reads besides its source."""
    regions = filter(is_image, (*settings.roi, *settings.ignore))
    return [*regions, *filter(None, (settings.plate, settings.load_model, settings.classify))]


def run_job(
    source: Source,
    settings: Settings,
    *,
    progress: Progress | None = None,
    config: Name | None = None,
    device: Device | None = None,
    new_outputs: Callable[[list[Name | None]], Outputs] = Outputs,
) -> Result:
    began = time.perf_counter()
    check_names(settings)
    chosen = device or get_device(settings.device, settings.threads)
    segmenter = Segmenter(settings, chosen)
    interruption = None
    unannounced = device is None and settings.device == "auto"
    with (
        open_source(source, settings) as video,
        new_outputs([*video.info.files, *files_read(settings), config]) as outputs,
    ):
        wiring = Wiring(settings, video, outputs, segmenter)
        segmenter.prepare(video.info)
        batches = video.batches(1 if wiring.frame_by_frame else settings.batch)
        try:
            for batch in batches:
                wiring.write(batch, segmenter.apply(batch))
                del batch  # so that the next read can have its memory
                if unannounced and time.perf_counter() - began > _SETTLING:
                    announce(chosen)
                    unannounced = False
                if progress:
                    progress(video.frames_read, video.info.frames)
        except KeyboardInterrupt as stop:
            if not video.info.live:
                raise
            interruption = stop  # the usual end of a live run, so its outputs are kept
        video.stop()
        wiring.finish()
    if interruption:
        raise interruption
    if unannounced:
        announce(chosen)
    return Result(
        frames=video.frames_read,
        device=chosen.name,
        algo=segmenter.model.name,
        width=video.info.width,
        height=video.info.height,
        seconds=round(time.perf_counter() - began, 3),
        frames_expected=video.info.frames,
        damage=video.damage,
        dropped=video.dropped,
        resets=segmenter.resets,
        events=wiring.events.count if wiring.events else None,
        tracks=wiring.tracker.count if wiring.tracker else None,
        outputs=settings.outputs,
    )


def announce(device: Device) -> None:
    log.info("using %s: %s", device.name, device.reason)


def open_source(source: Source, settings: Settings) -> Video:
    return open_video(
        source,
        grey=settings.grey,
        scale=settings.scale,
        start=settings.start,
        end=settings.end,
        step=settings.step,
        fps=settings.fps,
        max_size=settings.max_size,
        threads=settings.threads,
        drop=settings.drop,
        retry=settings.retry,
        keep_copy=bool(settings.clips),
    )
