"""From what a user names to an open source of frames."""

import contextlib
import math
import os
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
from bgcli.media.reading.info import Selection, VideoInfo
from bgcli.media.reading.reader import Batch, Video
from bgcli.media.reading.sequences import Images, is_tiff
from bgcli.media.times import parse_time

Source = Name | Sequence[Name]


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
    start: str | float | None = None,
    end: str | float | None = None,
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
) -> Video:
    """Open a video, an image, a folder of images, a pattern such as in%06d.jpg, or a stream.

    A list of videos is one recording. `start` and `end` are times of the source, `step` takes
    every nth frame, and `fps` gives images their times (25 a second by default). Frames shrink
    by `scale`, and further if their longer side is still over `max_size`.
    Data of more than 8 bits is scaled from the range that it uses, or from `value_range`, which
    is (low, high), or "stored" for labels and masks.

    A live source may `drop` frames when the reader falls behind, and tries for `retry` seconds
    to restore a lost connection. `trust` is a certificate's file or SHA-256 fingerprint.
    Video files are decoded on `card`, if one is given. With `skim`, about that many frames a
    second are taken from a file of ordinary video.
    """
    names = ["-" if name == "/dev/stdin" else name for name in source_names(source)]
    selection = Selection(
        grey,
        scale,
        None if start is None else parse_time(start, "start"),
        None if end is None else parse_time(end, "end"),
        step,
        max_size,
    )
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
    try:
        images = [[] if is_stream(name) else _images_of(Path(name)) for name in names]
    except OSError as error:
        raise BgcliError(
            f"cannot read {error.filename}: {error.strerror}; check the name and its permissions"
        ) from None
    if all(images):
        paths = [path for group in images for path in group]
        return Images(names[0], paths, selection, fps, choice)
    if any(images):
        raise UsageError("one recording cannot mix images and videos; `bgcli batch` takes both")
    if fps is not None:
        raise UsageError("fps is for images, and a video has its own times; leave it out")
    # Loading FFmpeg's libraries takes a moment, so only a video pays for it.
    if not any(map(is_stream, names)):
        from bgcli.media.reading.files import Files
        from bgcli.media.reading.layout import lay_out
        from bgcli.media.reading.skimming import is_worth_skimming

        pieces, ranges = lay_out([Path(name) for name in names], choice)
        if skim and is_worth_skimming(pieces[0].header, skim * step):
            # Which frames a decoder can leave out must not depend on the device.
            selection, card = replace(selection, skim=skim, step=1), None
        return Files(pieces, ranges, selection, threads, card)
    if len(names) > 1:
        raise UsageError("a stream cannot be one of several inputs; give it by itself")
    from bgcli.media.reading.endpoint import Endpoint
    from bgcli.media.reading.live import Live

    return Live(Endpoint(names[0], trust), selection, threads, choice, drop=drop, retry=retry)


def reopen(info: VideoInfo, *, threads: int | None = None, **changes: Any) -> Video:
    """A `repeatable` source once more, with `changes` to its selection, such as `step=10`.

    It is not examined again, keeps its range of values, and logs nothing.
    """
    selection = replace(info.selection, **changes)
    video: Video
    if info.images:
        video = Images(info.name, info.images, selection, info.rate, list(info.ranges))
    else:
        from bgcli.media.reading.files import Files

        video = Files(info.pieces, info.ranges, selection, threads)
    video.quiet = True
    return video


def key_frames(
    info: VideoInfo, start: float, end: float, most: int, *, planes: bool = False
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
            video = KeyFrames(info, replace(info.selection, start=start, end=end, step=1), times)
        with video:
            yield from video.batches(planes=planes)


def _images_of(path: Path) -> list[Path]:
    """The images that a name stands for; none if it is a video file."""
    if path.is_dir():
        if images := list_images(path):
            return images
        raise BgcliError(f"{path} holds no images; for a folder of videos use `bgcli batch`")
    if pattern := Pattern.parse(path):
        if images := pattern.existing():
            return images
        raise BgcliError(f"no file matches {path}; check the name and the number of digits")
    if not path.exists():
        raise BgcliError(f"{path} does not exist; check the name")
    with path.open("rb") as file:
        if not file.read(1):
            raise BgcliError(f"{path} is empty; give a complete video or image")
    return [path] if is_image(path) or is_tiff(path) else []


def frames(
    source: Source,
    *,
    grey: bool = False,
    scale: float = 1.0,
    start: str | float | None = None,
    end: str | float | None = None,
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
