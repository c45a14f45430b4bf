"""`bgcli matte` as a call: checks, the plate, then frames through the matte to the writers."""

import contextlib
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bgcli.devices import Device, get_device
from bgcli.errors import UsageError
from bgcli.matting.backdrop import open_backdrop
from bgcli.matting.footage import open_footage
from bgcli.matting.network import NetworkMatte
from bgcli.matting.pipeline import MattePipeline
from bgcli.matting.plate import find_plate, read_plate
from bgcli.matting.settings import resolve_settings
from bgcli.media import (
    Kind,
    Name,
    Outputs,
    Pixels,
    Source,
    Video,
    VideoWriter,
    can_hold,
    check_format,
    check_image_name,
    write_image,
)

Progress = Callable[[int, int | None], None]

SMALLEST_SIDE = 16
BATCH_PIXELS = 1 << 22
EARLY_VERDICT = 100
"""A wrong plate is reported after this many frames, not at the end of a long job."""

log = logging.getLogger("bgcli")


@dataclass
class MatteResult:
    frames: int
    device: str
    width: int
    height: int
    seconds: float = 0.0
    guessed: float = 0.0
    """The share of an automatic plate that was never seen."""
    foreground: float = 0.0
    """The subject's mean share of the picture."""
    warnings: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    plate: Pixels | None = field(default=None, repr=False)
    pictures: Pixels | None = field(default=None, repr=False)
    """For pixels in, what `out` holds: BGRA, or BGR with `replace`."""
    alphas: Pixels | None = field(default=None, repr=False)

    @property
    def damaged(self) -> bool:
        return bool(self.damage)

    def warn(self, message: str | None) -> None:
        if message:
            self.warnings.append(message)
            log.warning("%s", message)


def matte(
    source: Source | Pixels,
    *,
    plate: Name | Pixels | None = None,
    replace: Name | Pixels | None = None,
    out: Name | None = None,
    alpha: Name | None = None,
    background: Name | None = None,
    model: Name | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    scale: float = 1.0,
    set: Mapping[str, object] | None = None,
    config: Name | None = None,
    device: str | Device = "auto",
    threads: int | None = None,
    batch: int | None = None,
    progress: Progress | None = None,
    new_outputs: Callable[[list[Name | None]], Outputs] = Outputs,
) -> MatteResult:
    """Cut out a fixed camera's subject: `matte("me.mp4", replace="blur", out="o.mp4")`.

    `plate` is the empty scene, which is otherwise built from the video. `replace` is the new
    background: an image, a video, a colour or "blur". The keywords are the command's options.

    `source`, `plate` and `replace` may also be uint8 BGR arrays. For an array as the source,
    (H, W, 3) or (T, H, W, 3), the result holds `pictures` and `alphas` with the same leading axes.
    """
    began = time.perf_counter()
    settings = resolve_settings(set, config)
    is_array = isinstance(source, np.ndarray)
    kind: Kind = "alpha" if replace is None else "colour"
    _check_names(out, kind, alpha, background, needs_out=replace is not None and not is_array)
    chosen = get_device(device, threads)
    reopen = partial(
        open_footage,
        source,
        "source",
        scale=scale,
        start=start,
        end=end,
        threads=threads,
    )
    with contextlib.ExitStack() as stack:
        video = stack.enter_context(reopen())
        info = video.info
        height, width = info.frame_shape[:2]
        if min(height, width) < SMALLEST_SIDE:
            raise UsageError(
                f"{info.name} is {width}x{height}; a matte needs {SMALLEST_SIDE} pixels a side"
            )
        empty = None if plate is None else read_plate(plate, info)
        network = None if model is None else NetworkMatte(chosen, (height, width), model)
        backdrop = None
        if replace is not None:
            backdrop = open_backdrop(chosen, info, replace, settings.blur)
            stack.callback(backdrop.close)
        named = [each for each in (plate, model, config) if not isinstance(each, np.ndarray)]
        outputs = stack.enter_context(
            new_outputs([*info.files, *named, *(backdrop.files if backdrop else ())])
        )
        writers = [
            None if out is None else VideoWriter(outputs, out, info, kind, option="--out"),
            None if alpha is None else VideoWriter(outputs, alpha, info, "mask", option="--alpha"),
        ]
        saved = None if background is None else outputs.file(background, "--background")

        result = MatteResult(0, chosen.name, width, height)
        if empty is None:
            empty = find_plate(chosen, info, reopen, settings, progress)
        result.plate, result.guessed, result.damage = (
            empty.pixels[..., :3],
            empty.guessed,
            empty.damage,
        )
        result.warn(empty.warning())
        if saved:
            write_image(saved, result.plate)
        if saved and not (is_array or any(writers)):
            result.frames = empty.frames
            for message in result.damage:
                log.warning("%s", message)
            interruption = None
        else:
            pipeline = MattePipeline(chosen, empty.pixels, settings, backdrop, network)
            if isinstance(source, np.ndarray):
                shape = (*source.shape[:-3], height, width)
                result.pictures = np.empty((*shape, 3 if backdrop else 4), np.uint8)
                result.alphas = np.empty(shape, np.uint8)
            interruption = _run(video, pipeline, writers, result, batch, progress)
    if interruption:
        raise interruption
    result.seconds = round(time.perf_counter() - began, 3)
    return result


def _check_names(
    out: Name | None, kind: Kind, alpha: Name | None, background: Name | None, *, needs_out: bool
) -> None:
    if out is None:
        if needs_out:
            raise UsageError("--replace changes only --out; add one, such as --out new.mp4")
    elif kind == "alpha" and can_hold(out, "colour") and not can_hold(out, "alpha"):
        raise UsageError(
            f"{out} cannot hold transparency; add --replace, or write .webm, .mov (ProRes 4444), "
            ".mkv or PNG images"
        )
    else:
        check_format(out, kind, "--out")
    if alpha is not None:
        check_format(alpha, "mask", "--alpha")
    if background is not None:
        check_image_name(background, "--background")


def _run(
    video: Video,
    pipeline: MattePipeline,
    writers: list[VideoWriter | None],
    result: MatteResult,
    size: int | None,
    progress: Progress | None,
) -> KeyboardInterrupt | None:
    """Returns the interruption that ended a live source, whose outputs are kept."""
    info, diagnostics, interruption = video.info, pipeline.diagnostics, None
    usual = 1 if info.live else min(max(BATCH_PIXELS // (result.width * result.height), 1), 16)
    wrong_plate = None
    try:
        for batch in video.batches(usual if size is None else size):
            made = pipeline.apply(batch.frames, batch.times)
            for frames, writer, kept in zip(
                made, writers, (result.pictures, result.alphas), strict=True
            ):
                if writer:
                    writer.write(frames, batch.times)
                if kept is not None:
                    kept.reshape(-1, *frames.shape[1:])[batch.numbers[0] :][: len(batch)] = frames
            if result.frames < EARLY_VERDICT <= diagnostics.frames:
                result.warn(wrong_plate := diagnostics.wrong_plate(info.name))
            result.frames = diagnostics.frames
            if progress:
                progress(result.frames, info.frames)
    except KeyboardInterrupt as stop:
        if not info.live:
            raise
        interruption = stop
    video.stop()
    if not wrong_plate:
        result.warn(diagnostics.wrong_plate(info.name) or diagnostics.other_trouble(info.name))
    result.foreground, result.damage = diagnostics.share, video.damage
    return interruption
