import numpy as np
import pytest

from tests.tracking.scenes import HEIGHT, WIDTH, analyse


def events(paths, seconds, rate=25):
    return analyse(paths, seconds, rate)[1]


def about(*spans, by=0.15):
    return [pytest.approx(span, abs=by) for span in spans]


@pytest.mark.parametrize("side", [2, 6, 60])
def test_what_travels_is_one_however_small(side):
    assert events([lambda t: 3 <= t < 7 and (15 * t, 50, side, side)], 10) == about((3, 7))


@pytest.mark.parametrize("rate", [1, 25])
def test_what_creeps_is_one(rate):
    (event,) = events([lambda t: (100 + max(0, t - 2), 50, 30, 30)], 24, rate)
    assert event[0] < 6 and event[1] > 22


def test_a_parked_car_is_an_event_only_while_it_moves():
    def car(t):
        return np.interp(t, [6, 8, 14, 16], [20, 140, 140, 330]), 80, 50, 24

    assert events([car], 18) == about((6, 8), (14, 15.9))


def test_what_has_arrived_holds_its_event_open_while_it_stirs():
    def visitor(t):
        return np.interp(t, [1, 3], [-30, 100]), 80, 24, 40

    def hand(t):
        return 3 < t < 9 and (104 + 8 * (int(t * 6) % 2), 90, 8, 8, 120)

    assert events([visitor, hand], 14) == about((1.1, 9), by=0.3)


@pytest.mark.parametrize(("sway", "expected"), [(12, [(0, 8)]), (0, [])], ids=["visitor", "screen"])
def test_a_large_thing_that_stirs_from_the_start(sway, expected):
    def thing(t):
        return 100 + sway * np.sin(t), 40, 70, 120, 120 + 100 * (int(t * 8) % 2)

    assert events([thing], 8) == about(*expected, by=0.7)


def test_a_bag_that_is_put_down_holds_none_open():
    walker, bag = lambda t: (100 * t - 120, 60, 20, 50), lambda t: t > 2.5 and (132, 96, 16, 14)
    tracks, found = analyse([bag, walker], 12)
    assert len(tracks) == 1 and found == about((1, 4.4))


@pytest.mark.parametrize("rate", [1, 25])
def test_a_clock_is_none(rate):
    def digit(place):
        def path(t):
            figure = int(t / 10**place) % 10
            return 40 - 12 * place + figure % 3, 6, 5 + figure % 4, 12, 200 + 5 * figure

        return path

    assert events([digit(0), digit(1)], 30, rate) == []


@pytest.mark.parametrize("period", [0.2, 1, 2])
def test_a_blinking_lamp_is_none(period):
    assert events([lambda t: t % period > period / 2 and (100, 50, 20, 20)], 20) == []


def test_a_branch_that_sways_is_none():
    random = np.random.default_rng(0)

    def leaf(x, y, phase):
        return lambda t: np.sin(5 * t + phase) > -0.5 and (x + 5 * np.sin(6 * t + phase), y, 6, 5)

    leaves = [leaf(*random.uniform((100, 20, 0), (160, 70, 6))) for _ in range(8)]
    assert events(leaves, 12) == []


@pytest.mark.parametrize("drops", [3, 15])
def test_rain_is_none_and_hides_nobody(drops):
    random = np.random.default_rng(0)

    def drop():
        starts, phase = random.uniform(0, (WIDTH, HEIGHT - 40), (100, 2)), random.random()

        def path(t):
            turn, part = divmod(t / 0.16 + phase, 1)
            return starts[int(turn), 0] + 8 * part, starts[int(turn), 1] + 70 * part, 2, 10, 200

        return path

    rain = [drop() for _ in range(drops)]
    assert events([*rain, lambda t: (100 * t - 820, 60, 20, 50)], 14) == about((8, 11.4), by=0.7)


def test_a_visit_in_a_time_lapse_is_one():
    def bird(t):
        return round(t * 25) in (40, 70, 71) and (150, 100, 24, 16)

    assert events([bird], 4) == about((1.6, 1.64), (2.8, 2.88), by=0.001)
