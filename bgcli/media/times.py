"""Times as people type and read them."""

import math
import re
from datetime import date, datetime

from bgcli.errors import UsageError

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_CLOCK = re.compile(rf"(?:([0-9]+):)?([0-9]+):({_NUMBER})")
_WITH_UNIT = re.compile(rf"({_NUMBER}) ?(ms|s|m|min|h)?", re.IGNORECASE)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_LONGEST = 1e10  # seconds; ffmpeg counts microseconds in 64 bits
_DATE = re.compile(r"[0-9]{4}-[0-9]|[0-9]{8}T", re.IGNORECASE)
YEARS = range(1970, 2600)  # what every system can put in a time zone, with room for a recording

Moment = str | float | datetime
"""A time of a recording, or a date and time."""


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


def parse_moment(value: Moment, name: str) -> float | datetime:
    """What `parse_time` takes, or a date and time such as "2024-05-31 22:15"."""
    if not (isinstance(value, date) or (isinstance(value, str) and _DATE.match(value.strip()))):
        return parse_time(value, name)
    try:
        moment = datetime.fromisoformat(str(value).strip().upper())
    except ValueError:
        raise UsageError(
            f"{name} must be a date and time such as 2024-05-31T22:15:00; got {value!r}"
        ) from None
    check_year(moment, name)
    return moment


def check_year(moment: datetime, name: str) -> None:
    if moment.year not in YEARS:
        raise UsageError(f"{name} needs a year from {YEARS[0]} to {YEARS[-1]}; got {moment.year}")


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
