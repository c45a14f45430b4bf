"""From what a user names to an open source of frames."""

import contextlib
import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bgcli.devices import Device
from bgcli.errors import BgcliError, UsageError
from bgcli.media.addresses import is_address, is_mistyped_address, without_secrets
from bgcli.media.images import is_image, list_images
from bgcli.media.levels import RangeChoice, parse_range
from bgcli.media.patterns import Pattern
from bgcli.media.pixels import Name, Pixels
from bgcli.media.reading.folders import list_segments
from bgcli.media.reading.header import DEFAULT_RATE
from bgcli.media.reading.info import Recording, Selection, VideoInfo
from bgcli.media.reading.reader import Batch, Video, log
from bgcli.media.reading.sequences import Images, is_tiff
from bgcli.media.reading.stretch import Stretch
from bgcli.media.time_of_day import TimeOfDay, given_clock
from bgcli.media.times import Moment

Source = Name | Sequence[Name]

_MOST_THUMBNAILS = 2  # that a recorder keeps beside each segment


def source_names(source: Source) -> list[str]:
    names = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(names, Sequence) and names:
        texts = [os.fspath(name) for name in names if isinstance(name, str | os.PathLike)]
        if len(texts) == len(names) and all(text and "\0" not in text for text in texts):
            return texts
    raise UsageError(f"the input must be a path, an address or a list of paths; got {source!r:.80}")


def is_stream(name: str) -> bool:
    """Whether it can be read only once: standard input, a named pipe or an address."""
    return name == "-" or is_address(name) or Path(name).is_fifo()


def open_video(
    source: Source,
    *,
    grey: bool = False,
    scale: float = 1.0,
    start: Moment | None = None,
    end: Moment | None = None,
    step: int = 1,
    fps: float | None = None,
    max_size: int | None = None,
    threads: int | None = None,
    value_range: str | tuple[float, float] | None = None,
    drop: bool = False,
    retry: float = 30.0,
    trust: str | None = None,
    card: Device | None = None,
    skim: float | None = None,
    shortest: float | None = None,
    clock: str | None = None,
    quiet: bool = False,
) -> Video:
    """Open a video, an image, a folder of images, a pattern such as in%06d.jpg, or a stream.

    A list or a folder of videos is one recording. `start` and `end` are times of the source, or
    dates and times if it has a clock of its own or is given a `clock`, as by --clock. `step` takes
    every nth frame, and `fps` gives images and raw streams their times (25 a second by default).
    Frames shrink by `scale`, and further if their longer side is still over `max_size`.
    Data of more than 8 bits is scaled from the range that it uses, or from `value_range`, which
    is (low, high), or "stored" for labels and masks.

    A live source may `drop` frames when the reader falls behind, and tries for `retry` seconds
    to restore a lost connection. `trust` is a certificate's file or SHA-256 fingerprint.
    Video files are decoded on `card`, if one is given. With `skim`, about that many frames a
    second are taken from a file of ordinary video, and with `shortest` its `on_sample` may have
    stretches skipped. A `quiet` reading of files logs nothing.
    """
    names = ["-" if name == "/dev/stdin" else name for name in source_names(source)]
    form = Selection(grey, scale, step=step, max_size=max_size)
    stretch = Stretch.parse(start, end)
    choice: RangeChoice = "auto"
    if value_range is not None:
        choice = "stored" if value_range == "stored" else parse_range(value_range, "value_range")
    if fps is not None and not 0.001 <= fps <= 100_000:
        raise UsageError(f"fps must be from 0.001 to 100000; got {fps}")
    for name in names:
        if not is_address(name) and is_mistyped_address(name) and not os.path.exists(name):  # noqa: PTH110
            raise UsageError(
                f"{without_secrets(name)} is neither a file nor an address; "
                "an address looks like rtsp://camera/stream"
            )
    if any(map(is_stream, names)):
        if len(names) > 1:
            raise UsageError("a stream cannot be one of several inputs; give it by itself")
        from bgcli.media.reading.endpoint import Endpoint
        from bgcli.media.reading.live import Live

        endpoint = Endpoint(names[0], trust, fps)
        given = given_clock(clock, [Path(endpoint.name)], 0.0) if clock else None
        now = TimeOfDay.set_at([0.0], [time.time()])
        selection = stretch.select(form, given or now, endpoint.name)
        live = Live(endpoint, selection, threads, choice, drop=drop, retry=retry, clock=given)
        if stretch.is_dated and not live.info.clock:
            live.close()
            raise stretch.needs_clock(endpoint.name)
        return live
    try:
        paths, are_images = _files_of(names)
    except OSError as error:
        raise BgcliError(
            f"cannot read {error.filename}: {error.strerror}; check the name and its permissions"
        ) from None
    if are_images:
        given = given_clock(clock, paths, 1 / (fps or DEFAULT_RATE)) if clock else None
        return Images(names[0], paths, stretch.select(form, given, names[0]), fps, choice, given)
    # Loading FFmpeg's libraries takes a moment, so only a video pays for it.
    from bgcli.media.reading.dozing import can_doze, spacing_for
    from bgcli.media.reading.files import Files
    from bgcli.media.reading.layout import lay_out
    from bgcli.media.reading.skimming import is_worth_skimming, may_be_time_lapse

    recording = lay_out(paths, choice, clock, fps)
    selection = stretch.select(form, recording.clock, names[0])
    header = recording.segments[0].header
    if shortest and can_doze(header) and not (skim and may_be_time_lapse(header)):
        selection = replace(selection, shortest=shortest)
        skim = skim and max(skim, 1 / spacing_for(shortest))
    if skim and is_worth_skimming(header, skim * step):
        selection = replace(selection, skim=skim, step=1)
    if selection.skim or selection.shortest:
        card = None  # which frames a decoder can leave out must not depend on the device
    return Files(recording, selection, threads, card, quiet=quiet)


def reopen(info: VideoInfo, *, threads: int | None = None, **changes: Any) -> Video:
    """A `repeatable` source once more, with `changes` to its selection, such as `step=10`.

    It is not examined again, keeps its range of values, and logs nothing.
    """
    selection = replace(info.selection, shortest=None, **changes)
    if not info.images:
        from bgcli.media.reading.files import Files

        return Files(
            Recording(info.segments, info.ranges, info.clock), selection, threads, quiet=True
        )
    video = Images(info.name, info.images, selection, info.rate, list(info.ranges), info.clock)
    video.quiet = True
    return video


def key_frames(
    info: VideoInfo,
    start: float,
    end: float,
    most: int,
    *,
    planes: bool = False,
    threads: int | None = None,
) -> Iterator[Batch]:
    """Up to `most` frames that are cheap to get, spread over a stretch of a `repeatable` source."""
    start = max(start, info.selection.start or 0)
    if start >= (end := min(end, info.selection.end or end)):
        return
    with contextlib.suppress(BgcliError):  # it has none there
        if info.images:
            step = max(1, math.ceil((end - start) * info.rate / most))
            video = reopen(info, start=start, end=end, step=step)
        else:
            from bgcli.media.reading.samples import KeyFrames

            times = [start + (end - start) * index / most for index in range(most)]
            if info.segments[-1].header.indexed:  # its seeks go back, so this finds the last one
                times[-1] = max(times[-1], end - info.interval)
            selection = replace(info.selection, start=start, end=end, step=1, shortest=None)
            video = KeyFrames(info, selection, times, threads)
        with video:
            yield from video.batches(planes=planes)


def _files_of(names: Sequence[str]) -> tuple[list[Path], bool]:
    """The files that some names stand for, and whether they are images."""
    groups = [_named_by(Path(name)) for name in names]
    if len(kinds := {are_images for _, are_images in groups}) > 1:
        raise UsageError("one recording cannot mix images and videos; `bgcli batch` takes both")
    return [path for paths, _ in groups for path in paths], kinds.pop()


def _named_by(path: Path) -> tuple[list[Path], bool]:
    if path.is_dir():
        images, videos = list_images(path), list_segments(path)
        if not (images or videos):
            raise BgcliError(
                f"{path} holds no images or videos; name the folders in it, or use `bgcli batch`"
            )
        are_images = len(images) > _MOST_THUMBNAILS * len(videos)
        if images and videos:
            taken, other = ("images", "videos") if are_images else ("videos", "images")
            log.info("reading the %s in %s, and not its %s", taken, path, other)
        return images if are_images else videos, are_images
    if pattern := Pattern.parse(path):
        if images := pattern.existing():
            return images, True
        raise BgcliError(f"no file matches {path}; check the name and the number of digits")
    if not path.exists():
        raise BgcliError(f"{path} does not exist; check the name")
    if is_image(path) and not path.stat().st_size:
        raise BgcliError(f"{path} is empty; give a complete video or image")
    return [path], is_image(path) or is_tiff(path)


def frames(
    source: Source,
    *,
    grey: bool = False,
    scale: float = 1.0,
    start: Moment | None = None,
    end: Moment | None = None,
    step: int = 1,
    fps: float | None = None,
    value_range: str | tuple[float, float] | None = None,
) -> Iterator[tuple[float, Pixels]]:
    """Each frame's time in seconds and its upright pixels: (H, W, 3) uint8 BGR, or (H, W) grey.

    The arguments are those of `open_video`. Damage is logged as a warning at the end.
    """
    with open_video(
        source,
        grey=grey,
        scale=scale,
        start=start,
        end=end,
        step=step,
        fps=fps,
        value_range=value_range,
    ) as video:
        for batch in video.batches(1):  # so that a frame which is kept holds on to no others
            yield float(batch.times[0]), batch.frames[0]
