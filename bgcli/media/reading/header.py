"""What a video says of itself."""

from dataclasses import dataclass
from fractions import Fraction

DEFAULT_RATE = 25.0


@dataclass(frozen=True)
class Header:
    """What a file or stream says of itself, and what its first frame shows."""

    format: str
    duration: float | None
    indexed: bool  # seeking is exact, and each packet is one frame
    width: int  # upright
    height: int
    aspect: Fraction
    rate: float
    time_base: Fraction
    untimed: bool  # a raw stream, whose frames are only counted
    codec: str
    order_unknown: bool  # frames are stored out of order, without the times to show them at
    pixel_format: str
    codec_setup: bytes  # packets of two files can share a track only if this is equal
    sound_codec: str  # empty without sound
    sound_rate: int
    sound_channels: int
    created: float | None  # POSIX seconds
    may_jump: bool  # its timestamps
    rate_assumed: bool  # a raw stream that states none
    paired_fields: bool = False  # a frame is two packets
