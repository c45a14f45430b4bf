"""What the tracker found, in the source's pixels."""

from typing import NamedTuple


class Object(NamedTuple):
    """One thing in one frame."""

    track: int
    x: int
    y: int
    width: int
    height: int
    area: int
    centre_x: float
    centre_y: float
    label: str = ""
    """Empty without a classifier."""
    usual_label: str = ""
    """The label that its track has had most often."""
    moving: bool = False
    """Whether it travels or stirs, and so makes an event."""
    in_full_view: bool = False
    """Whether nothing hides or touches it."""
    seen: bool = True
    """False for an estimate: while it is hidden, lost, or in one blob with another."""

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.width, self.height


class Crossing(NamedTuple):
    time: float
    track: int
    line: str
    direction: str
    speed: float | None
    """None if it would rest on estimates."""
    label: str


class TrackedFrame(NamedTuple):
    number: int
    time: float
    share: float
    objects: list[Object]
    ended: list[int]
    """Tracks that will not be found again."""
    crossings: list[Crossing]
    """Those that have now become certain."""
