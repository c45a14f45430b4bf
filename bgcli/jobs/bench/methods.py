"""The speed of a model alone, through each interface that users call."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from bgcli.devices import Device
from bgcli.jobs.bench import opencv
from bgcli.jobs.bench.contest import alternate, seconds_of
from bgcli.jobs.bench.footage import stretch
from bgcli.media import Pixels
from bgcli.models import create

WARM_UP = 128
"""Past GMG's training, and long enough for the others to fill their modes and samples."""
ROUND = 32


def frames_needed(rounds: int) -> int:
    return WARM_UP + rounds * ROUND


def time_method(
    name: str, footage: Pixels, device: Device, threads: int, rounds: int
) -> dict[str, Any]:
    """Frames a second. Every rival has a model of its own, and sees the same frames."""
    tiny = stretch(footage[:, :64, :64], 0, WARM_UP)
    first, again = (
        seconds_of(lambda: create(name, device=device).apply_batch(tiny), device) for _ in range(2)
    )
    rivals: dict[str, Callable[[Any], object]] = {
        "model": create(name, device=device).apply_batch,
        "one_frame": partial(_one_by_one, create(name, device=device)),
    }
    if device.name != "cpu":
        rivals["host_to_host"] = create(name, device=device).apply_batch
    if peer := opencv.new_subtractor(name, threads):
        rivals["opencv"] = partial(_one_by_one, peer)
    rates: dict[str, list[float]] = {key: [] for key in rivals}
    for start in range(0, frames_needed(rounds), ROUND):
        frames = stretch(footage, start, ROUND)
        given = dict.fromkeys(rivals, frames) | {"model": device.upload(frames)}
        calls = [partial(rival, given[key]) for key, rival in rivals.items()]
        for key, seconds in zip(rivals, alternate(calls, 1, device), strict=True):
            rates[key].append(ROUND / seconds)
    result: dict[str, Any] = {"compile_seconds": max(first - again, 0)}
    for key in "model", "one_frame", "host_to_host", "opencv":
        result[f"{key}_fps"] = median(rates[key][-rounds:]) if key in rates else None
    result["opencv"] = opencv.peer_of(name) if peer else None
    for key in "model", "one_frame":
        result[f"{key}_ratio"] = result[f"{key}_fps"] / result["opencv_fps"] if peer else None
    return result


def _one_by_one(model: Any, frames: Pixels) -> None:
    for frame in frames:
        model.apply(frame)
