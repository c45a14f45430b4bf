"""A config as the editor takes it: its places as shapes, and the text around them."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tomlkit

from bgcli.jobs.run import Settings
from bgcli.jobs.run.places import KNOWN_LENGTH, KNOWN_POINT, split_name
from bgcli.jobs.run.roi import coordinates, parse_region
from bgcli.jobs.values import region as read_regions
from bgcli.media import is_image
from bgcli.media.addresses import redact, redact_but_links
from bgcli.presets import FORMAT, key_name

PLACES = "roi", "ignore", "zone", "line", "ground"
_MARK = "places-go-here"
_REMARK = re.compile(r'^\s*"(.*)",\s*#\s*(.*?)\s*$', re.MULTILINE)
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"|' r"'{3}.*?'{3,5}|'[^']*'|#[^\n]*", re.DOTALL
)


@dataclass
class Place:
    """places.js says what the fields mean."""

    kind: str
    name: str = ""
    points: list[tuple[float, float]] = field(default_factory=list)
    is_box: bool = False
    values: list[str] = field(default_factory=list)
    file: str | None = None


def edited_config(names: Sequence[str]) -> str | None:
    """Of several, the one that the editor saves: the last file, or else the last preset."""
    files = [name for name in names if Path(name).is_file()]
    return next(reversed(files or names), None)


def read_text(config: Path | None) -> str:
    return config.read_text(encoding="utf-8-sig") if config else f"format = {FORMAT}\n"


def text_around_places(text: str) -> list[str]:
    """The config before and after them. A page gets passed around, so it holds no password."""
    document = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")
    keys = {key_name(key): key for key in document}
    for name in keys.keys() & {*PLACES, "address"}:
        del document[keys[name]]
    document[_MARK] = 0  # it goes before the first table, as the places must
    before, after = document.as_string().split(f"{_MARK} = 0\n")
    lost = _comments(text) - _comments(before + after) - _names_of_regions(text)
    before += "".join(f"{comment}\n" for comment in lost.elements())
    if "address" in keys:
        before += "# Put `address` back here: it was left out, as it may hold a password.\n"
    return [_STRING_OR_COMMENT.sub(_without_secrets, each) for each in (before, after)]


def _comments(text: str) -> Counter[str]:
    return Counter(each.rstrip() for each in _STRING_OR_COMMENT.findall(text) if each[0] == "#")


def _names_of_regions(text: str) -> Counter[str]:
    """The comments that the editor writes again by itself."""
    stored = {key_name(key): value for key, value in tomllib.loads(text).items()}
    regions = [
        each for kind in ("roi", "ignore") for each in read_regions(stored.get(kind, ()), kind)
    ]
    names = (found[0] for found in _REMARK.finditer(text) if found[1] in regions)
    return _comments("\n".join(names))


def _without_secrets(found: re.Match[str]) -> str:
    text = found[0]
    if text.startswith("#"):
        is_setting = re.match(r"[#\s]*address\s*=", text, re.IGNORECASE)
        return redact(text) if is_setting else redact_but_links(text)
    return redact(text) if "://" in text else text


def places_of(settings: Settings, text: str, size: tuple[int, int]) -> list[Place]:
    """A watched or ignored region has no name in a run, so the editor keeps one in a comment."""
    remarks = {region: redact_but_links(name) for region, name in _REMARK.findall(text)}
    places = [
        _area(kind, remarks.get(region, ""), region, size)
        for kind in ("roi", "ignore")
        for region in getattr(settings, kind)
    ]
    places += [_area("zone", *split_name(zone), size) for zone in settings.zone]
    for name, ends in map(split_name, settings.line):
        places.append(Place("line", name, _pairs(coordinates(ends, "--line", size))))
    ground = " ".join(settings.ground).strip()
    kind, pattern = ("length", KNOWN_LENGTH) if ground.count("=") == 1 else ("ground", KNOWN_POINT)
    for pixels, real in pattern.findall(ground):
        values = [f"{float(value):.15g}" for value in real.split(",")]
        places.append(Place(kind, "", _pairs(coordinates(pixels, "--ground", size)), values=values))
    return places


def _area(kind: str, name: str, region: str, size: tuple[int, int]) -> Place:
    if is_image(region):
        return Place(kind, name, file=region)
    numbers = parse_region(region, f"--{kind}", size)
    if len(numbers) > 4:
        return Place(kind, name, _pairs([*numbers]))
    x, y, width, height = numbers
    return Place(
        kind, name, _pairs([x, y, x + width, y, x + width, y + height, x, y + height]), True
    )


def _pairs(numbers: list[float]) -> list[tuple[float, float]]:
    return list(zip(numbers[::2], numbers[1::2], strict=True))
