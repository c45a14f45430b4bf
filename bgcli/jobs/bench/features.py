"""The feature kernels against scikit-image and OpenCV, on grey frames."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bgcli import features
from bgcli.detection.detector import Detector
from bgcli.detection.recogniser import Ensemble, Recogniser
from bgcli.detection.windows import Layout, draw_triples
from bgcli.devices import Device
from bgcli.jobs.bench.contest import Contest
from bgcli.kernels.haar.boosted_boxes import LEAF, REJECTED, Trees
from bgcli.texture.classifier import DEFAULT_SCALES

MOST_FRAMES = 8
WINDOW, WINDOWS = 24, 32
PATTERNS = (
    ("basic", 8, 1, "default"),
    ("plain", 8, 1, "default"),
    ("ri", 8, 1, "ror"),
    ("u2", 8, 1, "nri_uniform"),
    ("riu2", 8, 1, "uniform"),
    ("riu2", 24, 3, "uniform"),
    ("var", 8, 1, "var"),
)


def feature_contests(device: Device, frames: Any) -> Iterator[Contest]:
    """`frames` is (T, H, W, 3) uint8. A slow peer gets only the first."""
    grey = np.ascontiguousarray(frames[:MOST_FRAMES, :, :, 1])
    yield from _patterns(device, grey)
    yield from _rectangles(device, grey)
    yield from _detection(device, grey)


def _peer(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def _contest(
    name: str, images: Any, ours: Callable[[Any], object], peer_name: str | None, peer: Any
) -> Contest:
    """Ours takes the batch, and the peer takes its first image."""
    theirs = peer and partial(peer, images[0])
    return Contest(name, len(images), partial(ours, images[..., None]), peer_name, theirs, 1)


def _patterns(device: Device, grey: Any) -> Iterator[Contest]:
    pattern = _peer("skimage.feature", "local_binary_pattern")
    for method, points, radius, theirs in PATTERNS:
        ours = partial(features.lbp, points=points, radius=radius, method=method, device=device)
        peer = pattern and partial(pattern, P=points, R=radius, method=theirs)
        yield _contest(f"lbp {method} {points}:{radius}", grey, ours, "scikit-image", peer)

    def count(image: Any) -> Any:
        return np.bincount(pattern(image, 8, 1, "uniform").astype(np.uint8).ravel())

    histogram = partial(features.lbp_histogram, device=device)
    yield _contest("lbp hist riu2 8:1", grey, histogram, "scikit-image", pattern and count)
    yield _contest("lbp hist riu2/VAR 8:1", grey, partial(histogram, var_bins=16), None, None)
    completed = partial(histogram, scales=DEFAULT_SCALES, method="completed")
    yield _contest("lbp hist completed, 5 scales", grey, completed, None, None)


def _rectangles(device: Device, grey: Any) -> Iterator[Contest]:
    integral = _peer("cv2", "integral")
    yield Contest(
        "integral image",
        len(grey),
        partial(features.integral_image, grey, device=device),
        "OpenCV",
        integral and (lambda: [integral(frame) for frame in grey]),
    )
    haar, filter_2d = partial(features.haar_features, device=device), _peer("cv2", "sepFilter2D")
    signs, ones = np.repeat(np.array([-1, 1], np.float32), 8), np.ones(16, np.float32)
    yield _contest(
        "haar two-x 8x16 at every place",
        grey,
        partial(haar, kind="two-x", rectangle=(8, 16)),
        "OpenCV",
        filter_2d and (lambda image: filter_2d(image, _peer("cv2", "CV_32F"), signs, ones)),
    )
    windows = np.resize(grey[0], (WINDOWS, WINDOW, WINDOW))
    classic = _peer("skimage.feature", "haar_like_feature")
    yield _contest(
        "haar classic, 24x24 windows",
        windows,
        haar,
        "scikit-image",
        classic and (lambda image: classic(image.cumsum(0).cumsum(1), 0, 0, WINDOW, WINDOW)),
    )
    regions = partial(features.three_region_features, device=device)
    yield _contest("haar three-region, 24x24 windows", windows[:1], regions, None, None)
    projected = partial(regions, projections=1024)
    yield _contest("haar 1024 projections, 24x24 windows", windows, projected, None, None)


def _detection(device: Device, grey: Any) -> Iterator[Contest]:
    """No model is shipped, so every window meets the same trees, and none is rejected early."""
    layout = Layout(96, 40, 4, gradients=True)
    if grey.shape[1] < layout.height or grey.shape[2] < layout.width:
        return
    recogniser = untrained_recogniser(device, layout, trees=16)
    detector = Detector(recogniser, {"threshold": 100, "stride": 8})
    name = "haar detect, 96x40, stride 8, 16 small trees"
    yield _contest(name, grey, detector.detect, "OpenCV HOG", hog_search(detector))


def hog_search(detector: Detector) -> Callable[[Any], object] | None:
    """OpenCV's HOG detector with the same scales and stride, and the nearest window that it allows.

    Its weights are zero, which makes no difference to its work.
    """
    if not (descriptor := _peer("cv2", "HOGDescriptor")):
        return None
    layout = detector.recogniser.layout
    window = [max(side // 8 * 8, 16) for side in (layout.width, layout.height)]
    hog = descriptor(window, (16, 16), (8, 8), (8, 8), 9)
    hog.setSVMDetector(np.append(np.zeros(hog.getDescriptorSize(), np.float32), np.float32(-1)))
    scale = 2 ** (1 / detector.settings.scales_per_octave)
    return partial(hog.detectMultiScale, winStride=(detector.stride,) * 2, scale=scale)


def untrained_recogniser(
    device: Device, layout: Layout, trees: int, floor: float = REJECTED
) -> Recogniser:
    """Random trees of three nodes each."""
    random = np.random.default_rng(0)
    children = np.full((3 * trees, 2), LEAF, np.int32)
    children[::3] = 3 * np.arange(trees)[:, None] + [1, 2]
    ensemble = Ensemble(
        draw_triples(layout, 3 * trees, random),
        Trees(
            starts=np.arange(0, 3 * trees + 1, 3, dtype=np.int32),
            thresholds=random.standard_normal(3 * trees, np.float32),
            children=children,
            votes=random.standard_normal(children.shape, np.float32) * (children == LEAF),
            floors=np.full(trees, floor, np.float32),
        ),
    )
    return Recogniser(device, ["thing", "other"], layout, ensemble, ensemble)
