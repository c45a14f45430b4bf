"""Every parser gives a value or a UsageError, whatever it is fed."""

import contextlib
import random

import pytest

from bgcli import UsageError
from bgcli.jobs.batch.plan import parse_shard
from bgcli.jobs.run.roi import watched_pixels
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.values import assignments
from bgcli.media import VideoInfo, parse_time
from bgcli.media.addresses import redact

PIECES = [*"0123456789.,:;-+=x%/ \t\n\0[](){}'\"\\eé٣²", "9" * 30, "9" * 5000, "inf", "nan", "//"]


def mangled(text, count=1500):
    draws = random.Random(text)
    for _ in range(count):
        characters = list(text)
        for _ in range(draws.randint(1, 4)):
            place = draws.randint(0, len(characters))
            characters[place : place + draws.randint(0, 2)] = draws.choices(
                PIECES, k=draws.randint(0, 2)
            )
        yield "".join(characters)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_time, "01:02:03.5"),
        (parse_time, "1.5m"),
        (parse_shard, "3/8"),
        (redact, "rtsp://a:b@c/d?pwd=e"),
        (lambda text: assignments([text], "--set"), "history=200"),
        (lambda text: watched_pixels([text], [], VideoInfo(40, 30)), "2,5,20,10"),
        (lambda text: watched_pixels([], [text], VideoInfo(40, 30)), "2,5 21,5 21,14"),
        (lambda text: watched_pixels([text], [], VideoInfo(40, 30)), "20x10+2+5"),
    ],
)
def test_parsers(parse, text):
    accepted = 0
    for variant in mangled(text):
        with contextlib.suppress(UsageError):
            parse(variant)
            accepted += 1
    assert accepted


def test_every_option_with_any_value():
    odd = [[], [[]], {}, {"a": 1}, [1, "a"], b"1", -1, 10**400, float("nan"), True, object()]
    refused = 0
    for name in (*Settings.declared, "set"):
        for value in (*odd, *mangled("0.5", 30)):
            try:
                Settings.resolve({name: value})
            except UsageError:
                refused += 1
    assert refused > 500
