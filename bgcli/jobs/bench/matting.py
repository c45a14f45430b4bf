"""The matte with frames in memory, and its exposure fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bgcli.devices import Device
from bgcli.jobs.bench.contest import Contest
from bgcli.matting.alignment import PlateFitter
from bgcli.matting.backdrop import open_backdrop
from bgcli.matting.pipeline import MattePipeline
from bgcli.matting.plate import Plate
from bgcli.matting.settings import MatteParameters
from bgcli.media import VideoInfo

MOST_FRAMES = 16


def matting_contests(device: Device, frames: Any) -> Iterator[Contest]:
    """`frames` is (T, H, W, 3) uint8. OpenCV has no matte; PyMatting is in benchmarks/."""
    plate = np.median(frames[:: max(len(frames) // 5, 1)][:5], axis=0).astype(np.uint8)
    frames = frames[:MOST_FRAMES]
    count, height, width, _ = frames.shape
    settings, times = MatteParameters(), np.zeros(count)
    backdrop = open_backdrop(device, VideoInfo(width, height), "green", settings.blur)
    pipeline = MattePipeline(device, Plate(plate), settings, backdrop)
    yield Contest("matte", count, lambda: pipeline.apply(frames, times))

    fitter, uploaded = PlateFitter(device, plate, settings), device.upload(frames)
    yield Contest(
        "matte exposure fit",
        count,
        lambda: [
            fitter.exposure.fit(each, fitter.home.plate, fitter.last_fit) for each in uploaded
        ],
    )
