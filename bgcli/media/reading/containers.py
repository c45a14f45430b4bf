"""Opens a container for reading, in the same way with each release of PyAV."""

import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any, BinaryIO

import av
from av.container import InputContainer

from bgcli.media.pixels import MAX_PIXELS

if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet

Fetch = Callable[[str, int, Mapping[str, str]], BinaryIO]
"""Gives the content of an address, for FFmpeg's flags and options."""

DECODER_LIMITS: dict[str, Any] = {"max_pixels": str(MAX_PIXELS * 9 // 8)}  # frames are padded
ONLY_FILES = {"protocol_whitelist": "file"}  # whatever it holds, it never leads to the network

# From 19 on, a tag that is not UTF-8 is no error.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
# Options are given before the format is known, so most are for another one.
warnings.filterwarnings("ignore", "The .* did not use these options", module=__name__)


def open_container(
    url: str, options: Mapping[str, str], fetch: Fetch | None = None, **of_decoders: str
) -> InputContainer:
    """With `fetch` it is an HLS playlist, and FFmpeg itself opens nothing."""
    unconnected = {"http_persistent": "0", "http_multiple": "0"} if fetch else {}
    container: InputContainer = av.open(
        url,
        "r",
        "hls" if fetch else None,
        options=DECODER_LIMITS | of_decoders,
        # Making up times would hold packets back.
        container_options={"fflags": "-genpts", **options, **unconnected},
        io_open=fetch,
        **_ANY_TAGS,
    )
    return container


def fraction(rational: Any) -> Fraction | None:
    """None where it is not known. PyAV 19 has a type of its own, and gives 0 for that."""
    return Fraction(rational.numerator, rational.denominator) if rational else None


def stream_of(packet: Packet) -> Any:
    """One that was read always has it."""
    return packet.stream


def is_end(packet: Packet) -> bool:
    """PyAV ends each stream with an empty packet."""
    return not packet.size and packet.dts is None and packet.pos is None
