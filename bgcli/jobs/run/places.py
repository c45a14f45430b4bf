"""--line, --zone and --ground: from what the user typed to places on this source."""

import math
import re
from collections.abc import Sequence

from bgcli.errors import UsageError
from bgcli.jobs.run.roi import coordinates, inside, parse_region
from bgcli.jobs.run.settings import Settings
from bgcli.media import VideoInfo, is_image
from bgcli.tracking.places import Ground, Line, Places, Point, Zone

_ANY_SIZE = 100, 100
KNOWN_LENGTH = re.compile(
    r"([^=]+)=\s*([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)\s*[a-z\xb5]*", re.IGNORECASE
)
_PAIR = r"[^\s,;=]+\s*,\s*[^\s,;=]+"
KNOWN_POINT = re.compile(rf"({_PAIR})\s*=\s*({_PAIR})")


def check_places(settings: Settings) -> None:
    """Refuse what is wrong at any size of frame."""
    for option, regions in ("--roi", settings.roi), ("--ignore", settings.ignore):
        for region in regions:
            if not is_image(region):
                parse_region(region, option, _ANY_SIZE)
    for _, region in map(split_name, settings.zone):
        if not is_image(region):
            parse_region(region, "--zone", _ANY_SIZE)
    for text in settings.line:
        _ends(split_name(text)[1], "--line", _ANY_SIZE)
    if settings.ground:
        _ground(settings.ground, _ANY_SIZE, 1.0)


def split_name(text: str) -> tuple[str, str]:
    name, _, rest = text.partition("=")
    return name, rest


def places_for(settings: Settings, info: VideoInfo) -> Places:
    size = info.width, info.height
    zones = [Zone(name, inside(at, "--zone", info)) for name, at in map(split_name, settings.zone)]
    regions = []
    if settings.overlay and "regions" in settings.draw:
        regions += [inside(region, "--roi", info) for region in settings.roi]
        regions += [inside(region, "--ignore", info) for region in settings.ignore]
    return Places(
        tuple(_line(text, size, float(info.aspect)) for text in settings.line),
        tuple(zones),
        _ground(settings.ground, size, float(info.aspect)) if settings.ground else Places.ground,
        tuple(regions),
    )


def _ends(text: str, option: str, size: tuple[int, int]) -> tuple[Point, Point]:
    numbers = coordinates(text, option, size)
    if len(numbers) != 4 or (numbers[:2] == numbers[2:] and "%" not in text):
        raise UsageError(f"{option} needs two different points, X1,Y1,X2,Y2; got {text!r}")
    return (numbers[0], numbers[1]), (numbers[2], numbers[3])


def _line(text: str, size: tuple[int, int], aspect: float) -> Line:
    name, points = split_name(text)
    ends = _ends(points, "--line", size)
    if ends[0] == ends[1] or not all(0 <= x <= size[0] and 0 <= y <= size[1] for x, y in ends):
        raise UsageError(
            f"--line {text} is no line within the {size[0]}x{size[1]} frame; "
            "use the source's own pixels, or percentages"
        )
    return Line(name, *ends, aspect)


def _ground(texts: Sequence[str], size: tuple[int, int], aspect: float) -> Ground:
    text = " ".join(texts).strip()
    ground = None
    if (length := KNOWN_LENGTH.fullmatch(text)) and float(length[2]):
        start, end = _ends(length[1], "--ground", size)
        ground = Ground.from_length(start, end, float(length[2]), aspect) if start != end else None
    elif len(points := KNOWN_POINT.findall(text)) >= 4 and not KNOWN_POINT.sub("", text).strip(
        " ,;"
    ):
        pixels = [coordinates(pixel, "--ground", size) for pixel, _ in points]
        places = [[] if "%" in place else _numbers(place) for _, place in points]
        if all(len(each) == 2 for each in pixels + places):
            seen, real = ([(x, y) for x, y in each] for each in (pixels, places))
            ground = Ground.from_points(seen, real, aspect)
            if ground is None and size != _ANY_SIZE:
                raise UsageError(
                    f"--ground {text} fits no view of a plane; check that the points are in the "
                    "same order on both sides, and that no three lie on one line"
                )
            ground = ground or Places.ground
    if ground is None:
        raise UsageError(
            "--ground must be a known length, X1,Y1,X2,Y2=LENGTH, or four known points, "
            f"'X,Y=U,V X,Y=U,V X,Y=U,V X,Y=U,V'; got {text!r}"
        )
    return ground


def _numbers(text: str) -> list[float]:
    try:
        return [number for field in text.split(",") if math.isfinite(number := float(field))]
    except ValueError:
        return []
