"""Parameters and rules that several methods share."""

from typing import Any

from bgcli.errors import UsageError
from bgcli.options import Options, option

LONGEST_HISTORY = 10_000_000
LARGEST_SQUARED_DISTANCE = 3 * 255**2


class ShadowParameters(Options):
    detect_shadows: bool = option(True, "tell shadows from objects; if false they are foreground")
    shadow_value: int = option(127, "the mask value of a shadow", 0, 255)


class DimmingParameters(ShadowParameters):
    """For methods that take a dimmer copy of the background for a shadow."""

    shadow_threshold: float = option(
        0.5, "the darkest a shadow may be, as a share of the light", 0, 1
    )


def remembering(default: int) -> Any:
    return option(default, "frames that the automatic rate remembers", 2, LONGEST_HISTORY)


def rates_of_span(
    learnt: int, count: int, rate: float | None, history: int, pace: int
) -> list[float]:
    """Each frame's rate. The automatic one is 1 / (pace * n), until it falls to 1 / history."""
    return [
        1 / min(pace * n, history) if rate is None or n == 1 else rate
        for n in range(learnt + 1, learnt + count + 1)
    ]


def require_order(parameters: Options, lower: str, upper: str, *, strict: bool = False) -> None:
    low, high = getattr(parameters, lower), getattr(parameters, upper)
    if low > high or (strict and low == high):
        relation = "below" if strict else "at most"
        raise UsageError(f"{lower} must be {relation} {upper}, got {low:g} and {high:g}")
