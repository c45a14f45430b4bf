"""Times as people type and read them."""

import math
import re

from bgcli.errors import UsageError

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_CLOCK = re.compile(rf"(?:([0-9]+):)?([0-9]+):({_NUMBER})")
_WITH_UNIT = re.compile(rf"({_NUMBER}) ?(ms|s|m|min|h)?", re.IGNORECASE)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_LONGEST = 1e10  # seconds; ffmpeg counts microseconds in 64 bits


def parse_time(value: str | float, name: str = "time") -> float:
    """Seconds from 90, "90.5", "1:30", "00:01:30.5", "1.5m" or "500ms"."""
    seconds = math.nan
    if isinstance(value, str):
        seconds = _from_text(value.strip())
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    if not 0 <= seconds <= _LONGEST:
        raise UsageError(
            f"{name} must be seconds (12.5) or a time with colons (1:30, 00:01:30.5); got {value!r}"
        )
    return float(seconds)


def _from_text(text: str) -> float:
    if match := _WITH_UNIT.fullmatch(text):
        return float(match[1]) * _UNITS[(match[2] or "s").lower()]
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        if seconds < 60 and (minutes < 60 or match[1] is None):
            return hours * 3600 + minutes * 60 + seconds
    return math.nan


def format_time(seconds: float) -> str:
    """HH:MM:SS.mmm, rounded before it is split so that no field ever reads 60."""
    total = round(abs(seconds) * 1000)
    minutes, milliseconds = divmod(total, 60_000)
    sign = "-" if seconds < 0 and total else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
