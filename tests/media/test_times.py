import random

import pytest

from bgcli import UsageError
from bgcli.media import format_time, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    {"90": 90, " 1:30 ": 90, "01:01:30.5": 3690.5, "90:00": 5400, "1.5M": 90, "500ms": 0.5}.items(),
)
def test_times_as_people_type_them(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("bad", ["", "-1", "1:60", "1:60:00", "nan", "1,5", "9" * 400, True, None])
def test_bad_times_are_named(bad):
    with pytest.raises(UsageError, match="--start must be"):
        parse_time(bad, "--start")


def test_rounding_carries_into_minutes():
    assert format_time(299.9996) == "00:05:00.000"


def test_a_printed_time_reads_back():
    draws = random.Random(0)
    for seconds in (draws.uniform(0, 10 ** draws.randint(0, 7)) for _ in range(2000)):
        assert parse_time(format_time(seconds)) == pytest.approx(seconds, abs=0.00051)
