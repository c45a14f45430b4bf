"""`bgcli matte` as a call: checks, the plate, then frames through the matte to the writers."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bgcli.devices import Device
from bgcli.errors import BgcliError, UsageError
from bgcli.jobs.matte.settings import MatteSettings
from bgcli.jobs.runner import FrameJob, Progress
from bgcli.matting.backdrop import open_backdrop
from bgcli.matting.choice import Model, open_model
from bgcli.matting.footage import open_footage
from bgcli.matting.hub import ModelUnavailable
from bgcli.matting.network import NetworkMatte
from bgcli.matting.person import PersonSegmenter
from bgcli.matting.pipeline import MattePipeline
from bgcli.matting.plate import Plate, find_plate, read_plate
from bgcli.matting.settings import MatteParameters
from bgcli.media import (
    Batch,
    Kind,
    Pixels,
    Source,
    Video,
    VideoWriter,
    can_hold,
    check_format,
    check_image_name,
    write_image,
)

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
    """None if people were cut out without one, from a stream or a moving camera."""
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
    source: Source | Pixels, *, progress: Progress | None = None, **options: Any
) -> MatteResult:
    """Cut out people, and what differs from the plate:
    `matte("me.mp4", replace="blur", out="o.mp4")`.

    `plate` is the empty scene, which is otherwise built from the video. `replace` is the new
    background: an image, a video, a colour or "blur". The keywords are the command's options.

    `source`, `plate` and `replace` may also be uint8 BGR arrays. For an array as the source,
    (H, W, 3) or (T, H, W, 3), the result holds `pictures` and `alphas` with the same leading axes.
    """
    device = options.pop("device") if isinstance(options.get("device"), Device) else None
    return MatteJob(source, MatteSettings.resolve(options), progress=progress, device=device).run()


class MatteJob(FrameJob[MatteSettings, None, MatteResult]):
    def check(self) -> None:
        settings, out = self.settings, self.settings.out
        self._parameters = MatteParameters.resolve(settings.parameters)
        self._is_array = isinstance(self.source, np.ndarray)
        self._kind: Kind = "alpha" if settings.replace is None else "colour"
        if out is None:
            if settings.replace is not None and not self._is_array:
                raise UsageError("--replace changes only --out; add one, such as --out new.mp4")
        elif self._kind == "alpha" and can_hold(out, "colour") and not can_hold(out, "alpha"):
            raise UsageError(
                f"{out} cannot hold transparency; add --replace, or write .webm, "
                ".mov (ProRes 4444), .mkv or PNG images"
            )
        else:
            check_format(out, self._kind, "--out")
        if settings.alpha:
            check_format(settings.alpha, "mask", "--alpha")
        if settings.background:
            check_image_name(settings.background, "--background")

    def open(self, **changes: Any) -> Video:
        return open_footage(self.source, "source", **self.reading() | changes)

    def start(self) -> None:
        settings, device, info = self.settings, self.device, self.video.info
        height, width = info.frame_shape[:2]
        if min(height, width) < SMALLEST_SIDE:
            raise UsageError(
                f"{info.name} is {width}x{height}; a matte needs {SMALLEST_SIDE} pixels a side"
            )
        plate = None if settings.plate is None else read_plate(settings.plate, info)
        backdrop = None
        if settings.replace is not None:
            backdrop = open_backdrop(device, info, settings.replace, self._parameters.blur)
            self.resources.callback(backdrop.close)
        named = (settings.plate, settings.model, *settings.config_files)
        files = [each for each in named if not isinstance(each, np.ndarray)]
        outputs = self.open_outputs([*files, *(backdrop.files if backdrop else ())])
        out, alpha, background = settings.out, settings.alpha, settings.background
        self._writers = [
            VideoWriter(outputs, out, info, self._kind, option="--out") if out else None,
            VideoWriter(outputs, alpha, info, "mask", option="--alpha") if alpha else None,
        ]
        saved = outputs.file(background, "--background") if background else None

        self._result = result = MatteResult(0, device.name, width, height)
        model = self._open_model((height, width))
        plate = plate or self._find_plate(model)
        result.plate = plate.pixels[..., :3] if plate.is_known else None
        result.guessed = plate.guessed
        result.warn(plate.warning())
        if saved:
            write_image(saved, plate.pixels[..., :3])
        self._plate_only = bool(saved) and not (self._is_array or out or alpha)
        if self._plate_only:
            result.frames, result.damage = plate.frames, plate.damage
            for message in result.damage:
                log.warning("%s", message)
            return
        self._pipeline = MattePipeline(device, plate, self._parameters, backdrop, model)
        self._wrong_plate: str | None = None
        if self._is_array:
            shape = (*self.source.shape[:-3], height, width)
            result.pictures = np.empty((*shape, 3 if backdrop else 4), np.uint8)
            result.alphas = np.empty(shape, np.uint8)

    def _open_model(self, shape: tuple[int, int]) -> Model:
        try:
            return open_model(self.device, shape, self.settings.model)
        except ModelUnavailable as cause:
            self._result.warn(
                f"the person model is unavailable ({cause}), so only the plate is used; "
                f"{cause.remedy}"
            )
            return None

    def _find_plate(self, model: Model) -> Plate:
        info = self.video.info
        plate = find_plate(
            self.device,
            info,
            self.open,
            self._parameters,
            self.progress,
            model if isinstance(model, PersonSegmenter) else None,
            needs_picture=bool(self.settings.background) or isinstance(model, NetworkMatte),
        )
        if plate.warning() and not (model or self.settings.model):
            raise BgcliError(
                f"without the person model, the subject of {info.name} cannot be told from the "
                "room, as it is never out of view; go online once, or give --model or --plate"
            )
        return plate

    def batches(self) -> Iterable[Batch]:
        if self._plate_only:
            return ()
        usual = min(max(BATCH_PIXELS // (self._result.width * self._result.height), 1), 16)
        return self.video.batches(self.settings.batch or (1 if self.video.info.live else usual))

    def process(self, batch: Batch) -> None:
        result, diagnostics = self._result, self._pipeline.diagnostics
        made, arrays = (
            self._pipeline.apply(batch.frames, batch.times),
            (result.pictures, result.alphas),
        )
        for frames, writer, kept in zip(made, self._writers, arrays, strict=True):
            if writer:
                writer.write(frames, batch.times)
            if kept is not None:
                kept.reshape(-1, *frames.shape[1:])[batch.numbers[0] :][: len(batch)] = frames
        if result.frames < EARLY_VERDICT <= diagnostics.frames:
            self._wrong_plate = diagnostics.wrong_plate(self.video.info.name)
            result.warn(self._wrong_plate)
        result.frames = diagnostics.frames

    def finish(self) -> None:
        if self._plate_only:
            return
        result, diagnostics, name = self._result, self._pipeline.diagnostics, self.video.info.name
        if not self._wrong_plate:
            result.warn(diagnostics.wrong_plate(name) or diagnostics.other_trouble(name))
        result.foreground, result.damage = diagnostics.share, self.video.damage

    def result(self) -> MatteResult:
        self._result.seconds = self.seconds
        return self._result
