"""Times two rivals in alternating rounds, so that a busy machine treats both alike."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from bgcli.devices import Device


class Contest(NamedTuple):
    name: str
    frames: int
    """How many one call processes."""
    ours: Callable[[], object]
    peer_name: str | None = None
    peer: Callable[[], object] | None = None
    peer_frames: int | None = None


def seconds_of(work: Callable[[], object], device: Device) -> float:
    device.synchronize()
    began = time.perf_counter()
    work()
    device.synchronize()
    return time.perf_counter() - began


def alternate(rivals: Sequence[Callable[[], object]], rounds: int, device: Device) -> list[float]:
    """Each one's median seconds."""
    times = [[seconds_of(rival, device) for rival in rivals] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def hold(contest: Contest, rounds: int, device: Device) -> dict[str, Any]:
    """Frames a second for each side, after a first call that compiles."""
    first = seconds_of(contest.ours, device)
    ours, *peer = alternate([contest.ours, *filter(None, [contest.peer])], rounds, device)
    rate = contest.frames / ours
    peer_rate = (contest.peer_frames or contest.frames) / peer[0] if peer else None
    return {
        "compile_seconds": max(first - ours, 0),
        "fps": rate,
        "peer": contest.peer_name if peer else None,
        "peer_fps": peer_rate,
        "ratio": peer_rate and rate / peer_rate,
    }
