"""Opens a container for reading, in the same way with each release of PyAV."""

import warnings
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import av
from av.container import InputContainer

from bgcli.media.pixels import MAX_PIXELS

if TYPE_CHECKING:
    Packet = av.Packet[Any]
else:
    Packet = av.Packet

DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS * 9 // 8)}  # decoders pad their frames
ONLY_FILES = {"protocol_whitelist": "file"}  # whatever it holds, it never leads to the network

# From 19 on, a tag that is not UTF-8 is no error.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
# Options are given before the format is known, so most are for another one.
warnings.filterwarnings("ignore", "The .* did not use these options", module=__name__)


def open_container(url: str, options: Mapping[str, str], **of_decoders: str) -> InputContainer:
    container: InputContainer = av.open(
        url,
        "r",
        options=DECODER_LIMITS | of_decoders,
        container_options={"fflags": "-genpts", **options},  # it would hold packets back
        **_ANY_TAGS,
    )
    return container


def fraction(rational: Any) -> Fraction | None:
    """None where it is not known. PyAV 19 has a type of its own, and gives 0 for that."""
    return Fraction(rational.numerator, rational.denominator) if rational else None


def is_end(packet: Packet) -> bool:
    """PyAV ends each stream with an empty packet."""
    return not packet.size and packet.dts is None and packet.pos is None
