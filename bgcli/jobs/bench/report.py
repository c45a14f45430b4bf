"""A whole benchmark, as one dictionary."""

import itertools
import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bgcli.devices import Device
from bgcli.errors import BgcliError
from bgcli.jobs.bench import methods
from bgcli.jobs.bench.contest import hold
from bgcli.jobs.bench.stages import Clip, time_transfer
from bgcli.media import Name, Pixels
from bgcli.media.writing.ffmpeg import ffmpeg_path

FEATURE_FRAMES = 8

log = logging.getLogger("bgcli")


def benchmark(
    footage: Pixels,
    source: Name | None,
    algos: Sequence[str],
    device: Device,
    *,
    threads: int,
    rounds: int,
    whole_runs: bool,
    features: bool,
    progress: Callable[[int, int | None], None],
) -> dict[str, Any]:
    """Rates are frames a second, and None where a stage or a peer is not there."""
    report: dict[str, Any] = {
        "device": device.name,
        "hardware": device.hardware(),
        "threads": threads,
        "width": footage.shape[2],
        "height": footage.shape[1],
        "frames": len(footage),
        "transfer_fps": time_transfer(footage, device, rounds),
        "algos": {},
    }
    with tempfile.TemporaryDirectory() as folder:
        clip = (
            Clip(footage, source, Path(folder), threads) if whole_runs and _has_ffmpeg() else None
        )
        report["decode_fps"] = clip and clip.time_decoding(device, rounds)
        for done, name in enumerate(algos):
            progress(done, len(algos) + features)
            row = report["algos"][name] = methods.time_method(
                name, footage, device, threads, rounds
            )
            if clip:
                row |= clip.time_method(name, device, rounds, peer=bool(row["opencv"]))
    if features:
        progress(len(algos), len(algos) + 1)
        report["features"] = _time_features(footage[-FEATURE_FRAMES:], device, rounds)
    return report


def _time_features(frames: Pixels, device: Device, rounds: int) -> dict[str, Any]:
    from bgcli.jobs.bench.features import feature_contests
    from bgcli.jobs.bench.matting import matting_contests

    contests = itertools.chain(feature_contests(device, frames), matting_contests(device, frames))
    return {contest.name: hold(contest, rounds, device) for contest in contests}


def _has_ffmpeg() -> bool:
    try:
        ffmpeg_path()
    except BgcliError:
        log.warning("ffmpeg was not found, so decoding, encoding and whole runs are left out")
        return False
    return True
