"""What a run returns."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Result:
    frames: int
    device: str
    algo: str
    width: int  # of the source
    height: int
    seconds: float
    frames_expected: int | None  # from the source's duration, so only roughly
    damage: list[str]  # empty after a clean run
    dropped: int  # frames of a live source
    resets: int
    camera_moves: list[float]  # their times
    events: int | None  # None if no output needed them
    tracks: int | None
    crossings: int | None  # None without a line
    outputs: dict[str, str]
    decoded: float = 1.0  # the share of the footage; 0 if an index gave the answer
    why_decoded: str | None = None  # if --shortest spared hardly any
    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict, repr=False)  # by table

    @property
    def damaged(self) -> bool:
        return bool(self.damage)
