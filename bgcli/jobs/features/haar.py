"""What `haar features` and `haar detect` do with each batch of images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bgcli.detection.detector import Detector
from bgcli.detection.rectangles import KIND, haar_features, integral_image
from bgcli.detection.three_region import three_region_features
from bgcli.detection.windows import eight_bit
from bgcli.devices import Device
from bgcli.errors import UsageError
from bgcli.image.drawing import draw_box, draw_caption
from bgcli.image.folders import ImageBatch
from bgcli.jobs.features.exports import Compute, Pictures, Rows
from bgcli.media import check_size, read_image, resize
from bgcli.options import Option

BOX_COLUMNS = ("x", "y", "width", "height", "score", "label")
BOX_COLOUR = (80, 220, 80)
USUAL_PROJECTIONS = 256
_OPTIONS_OF = {
    **dict.fromkeys(KIND.choices, ("rectangle",)),
    "three-region": ("region", "box"),
    "projection": ("region", "box", "projections", "seed"),
    "integral": (),
}


def feature_function(
    device: Device, kind: str, window: tuple[int, int] | None, **options: Any
) -> Compute:
    """Options that are None have their defaults."""
    kind = Option("kind", "classic", KIND.help, choices=tuple(_OPTIONS_OF)).check(kind)
    given = {name: value for name, value in options.items() if value is not None}
    if idle := next((name for name in given if name not in _OPTIONS_OF[kind]), None):
        kinds = " or ".join(name for name, used in _OPTIONS_OF.items() if idle in used)
        raise UsageError(f"--{idle} has no effect on --kind {kind}; use it with --kind {kinds}")
    if window:
        check_size("--window", *window)
    function: Any = integral_image
    if kind in KIND.choices:
        function, given["kind"] = haar_features, kind
    elif kind != "integral":
        function = three_region_features
    if kind == "projection":
        given.setdefault("projections", USUAL_PROJECTIONS)

    def compute(batch: ImageBatch) -> NDArray[Any]:
        if window:
            batch = batch._replace(pixels=np.stack([resize(x, *window) for x in batch.pixels]))
        features: NDArray[Any] = function(batch.frames, device=device, **given)
        return features

    return compute


def detect_in(detector: Detector, batch: ImageBatch, rows: Rows, overlay: Pictures | None) -> int:
    """Write a batch's boxes and overlay, and return the number of boxes."""
    detector.check_fits(batch.size, batch.names[0])
    deep = batch.pixels.dtype != np.uint8
    found = detector.detect(np.stack([*map(eight_bit, batch.frames)]) if deep else batch.frames)
    label = detector.recogniser.classes[0]
    rows.write(
        [
            (*place, *map(int, box[:4]), round(box[4], 3), label)
            for place, boxes in zip(batch.places(), found, strict=True)
            for box in boxes.tolist()
        ]
    )
    if overlay:
        pictures = batch.pixels
        if pictures.ndim == 3:  # image files, which were read as grey
            pictures = np.stack([read_image(str(name)) for name in batch.names])
        for picture, boxes in zip(pictures, found, strict=True):
            for box in boxes[::-1]:
                x, y, width, height = map(int, box[:4])
                draw_box(picture, x, y, width, height, BOX_COLOUR)
                draw_caption(picture, x, y, f"{label} {box[4]:.1f}", BOX_COLOUR)
        overlay.write(batch, pictures)
    return sum(map(len, found))
