"""A body's Kalman filter, with constant velocity and one covariance for both axes.

Also its steps, which are the moves that confirmation goes by.
"""

from ..language import Number, Pixels, clamp
from .regions import (
    Region,
    hypot,
    is_cut,
    length_of,
    overhang,
    put_region,
    region_at,
    shifted,
    zoomed,
)
from .tables import (
    AGE,
    BOTTOM,
    CHANGED,
    COVARIANCE,
    FOOTHOLD,
    HAS_CHANGED,
    SHOWN,
    SPEED_VARIANCE,
    SPEED_X,
    SPEED_Y,
    STATE,
    STEP_X,
    STEP_Y,
    STEPS,
    SURPRISE,
    VARIANCE,
    VISIBLE,
    ZOOM,
    Frame,
    are_alike,
    usual_height,
)


def slack_of(frame: Frame) -> Number:
    return frame.tuning.slack * max(frame.footage.width, frame.footage.height)


def noise_of(frame: Frame, body: Number) -> Number:
    """The variance of a measured place. The cells' grid adds to it."""
    length = length_of(region_at(frame.work.bodies, body, STATE))
    return (12**-0.5 + frame.tuning.noise * length) ** 2


def start_filter(frame: Frame, body: Number) -> None:
    bodies = frame.work.bodies
    length = length_of(region_at(bodies, body, STATE))
    bodies[body, VARIANCE] = noise_of(frame, body)
    bodies[body, SPEED_VARIANCE] = (frame.tuning.first_speed * (length + slack_of(frame))) ** 2


def rescale(bodies: Pixels, body: Number, zoom: Number) -> None:
    put_region(bodies, body, STATE, zoomed(region_at(bodies, body, STATE), zoom))
    bodies[body, ZOOM] *= zoom
    bodies[body, SHOWN] *= zoom**2


def predict(frame: Frame, body: Number) -> None:
    """What comes nearer grows, and its speed in the picture grows as the square of that."""
    bodies, tuning, elapsed = frame.work.bodies, frame.tuning, frame.elapsed
    across, down = bodies[body, SPEED_X] * elapsed, bodies[body, SPEED_Y] * elapsed
    foot = bodies[body, STATE + BOTTOM]
    zoom = usual_height(frame.scale, foot + down) / usual_height(frame.scale, foot)
    # One that is already larger than its blob would grow without end.
    most = tuning.similar if bodies[body, VISIBLE] * tuning.similar > 1.0 else 1.0
    zoom = clamp(zoom, 1.0 / tuning.similar, most)
    region = shifted(region_at(bodies, body, STATE), across * zoom, down * zoom)
    put_region(bodies, body, STATE, region)
    rescale(bodies, body, zoom)
    bodies[body, SPEED_X] *= zoom**2
    bodies[body, SPEED_Y] *= zoom**2

    wander = (tuning.acceleration * length_of(region)) ** 2 * elapsed
    covariance, speed_variance = bodies[body, COVARIANCE], bodies[body, SPEED_VARIANCE]
    bodies[body, VARIANCE] += elapsed * (
        2.0 * covariance + elapsed * (speed_variance + wander / 3.0)
    )
    bodies[body, COVARIANCE] += elapsed * (speed_variance + wander / 2.0)
    bodies[body, SPEED_VARIANCE] += wander


def correct(frame: Frame, body: Number, across: Number, down: Number, noise: Number) -> None:
    """Take an innovation. The body goes all the way, as its box must lie on its blob."""
    bodies = frame.work.bodies
    variance, covariance = bodies[body, VARIANCE], bodies[body, COVARIANCE]
    total = variance + noise
    put_region(bodies, body, STATE, shifted(region_at(bodies, body, STATE), across, down))
    bodies[body, SPEED_X] += covariance / total * across
    bodies[body, SPEED_Y] += covariance / total * down
    bodies[body, VARIANCE] = variance * (noise / total)
    bodies[body, COVARIANCE] = covariance * (noise / total)
    bodies[body, SPEED_VARIANCE] = max(
        bodies[body, SPEED_VARIANCE] - covariance * (covariance / total), 0.0
    )
    surprise = hypot(across, down) + 0.01  # never a denormal
    bodies[body, SURPRISE] += (surprise - bodies[body, SURPRISE]) / (2.0 * frame.tuning.hits)


def has_travelled(frame: Frame, body: Number) -> Number:
    return frame.work.bodies[body, STEPS] >= frame.tuning.hits


def is_mark(frame: Frame, body: Number) -> Number:
    """Whether it has gone nowhere, not even a step a second, so that what passes leaves it be."""
    bodies = frame.work.bodies
    is_idle = not has_travelled(frame, body) and bodies[body, AGE] > bodies[body, STEPS]
    return is_idle and not are_alike(frame.scale)


def plant(bodies: Pixels, body: Number, region: Region) -> None:
    """Its next step counts from here."""
    for edge in range(4):
        bodies[body, FOOTHOLD + edge] = region[edge]
    bodies[body, HAS_CHANGED] = 0.0


def take_step(frame: Frame, body: Number, seen: Region, counts: Number) -> None:
    """Note a move of the whole box that is more than the mask's jitter, if such a move `counts`.

    A ghost that wears away moves one edge but changes no colour. At the border only one edge shows.
    """
    bodies, tuning = frame.work.bodies, frame.tuning
    if bodies[body, CHANGED] > 0.0:
        bodies[body, HAS_CHANGED] = 1.0
    give = 0.5 if is_cut(frame, seen) else 0.25 * bodies[body, HAS_CHANGED]
    left, top, right, bottom = [seen[edge] - bodies[body, FOOTHOLD + edge] for edge in range(4)]
    across = (1.0 - 2.0 * give) * overhang(left, right) + give * (left + right)
    down = (1.0 - 2.0 * give) * overhang(top, bottom) + give * (top + bottom)
    is_step = counts and hypot(across, down) >= tuning.step + tuning.noise / 4.0 * length_of(seen)
    bodies[body, STEP_X] = across if is_step else 0.0
    bodies[body, STEP_Y] = down if is_step else 0.0
    bodies[body, STEPS] += 1.0 if is_step else 0.0
    if is_step or not counts:
        plant(bodies, body, seen)
