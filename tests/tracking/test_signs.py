"""Whole runs on things that move as objects do, and on objects that might be taken for them."""

import numpy as np
import pytest
from scipy import ndimage

import bgcli
from tests.tracking.test_nuisances import film, room

RATE, FRAMES, VISIT = 25, 300, (8.0, 11.0)
Y, X = np.mgrid[:180, :240]


def with_walker(frame, number, height=40, shade=(20, 20, 160)):
    share = (number / RATE - VISIT[0]) / (VISIT[1] - VISIT[0])
    if 0 <= share < 1:
        left = round(share * 225)
        frame[130 : 130 + height, left : left + height // 3 + 1] = shade
    return frame


def answers(folder, frames, **options):
    return bgcli.run(film(folder, frames), rows=["events", "tracks", "objects"], **options)


def spans(result):
    return [(row["start"], row["end"]) for row in result.rows["events"]]


def assert_only_the_walker(result):
    assert spans(result) == [pytest.approx(VISIT, abs=0.7)] and result.tracks == 1


def glow(x, y, radius):
    return np.exp(-((X - x) ** 2 + (Y - y) ** 2) / radius**2)[..., None]


def moths(number):
    frame, (flight, step) = 0.4 * room(), divmod(number, 50)
    if 0 < flight < 4 and step < 10:
        frame += (255 - frame) * glow(20 + 20 * step, 30 * flight + 3 * step, 11)
    return frame


def rain(number):
    frame, random = 0.4 * room(), np.random.default_rng(number)
    for left, top in random.integers(0, (230, 150), (random.poisson(2), 2)):
        for down in range(30):
            frame[top + down, left + down // 6 : left + down // 6 + 2] = 230
    return frame


def snow(number):
    frame, random = 0.6 * room(), np.random.default_rng(0)
    for left, top, speed in random.uniform((0, 0, 2), (236, 180, 4), (25, 3)):
        turn, row = divmod(top + speed * number, 180)
        column = int(left + 77 * turn) % 236
        frame[int(row) : int(row) + 3, column : column + 3] = 250
    return frame


def bush(number):
    leaves = 130 + 900 * ndimage.gaussian_filter(np.random.default_rng(2).normal(size=Y.shape), 3)
    gust = 7 * np.sin(number / 3) * (100 < number < 160) * glow(120, 50, 45)[..., 0]
    swayed = ndimage.map_coordinates(leaves, [Y, X + gust], order=1)[..., None] * (0.5, 0.9, 0.6)
    return np.where(Y[..., None] < 110, swayed, room())


def torn(number):
    frame = room().copy()
    if number in (60, 150):
        frame[110:] = 128 if number == 60 else np.roll(frame[110:], 40, axis=1)
    return frame


def beam(number):
    return 0.3 * room() + 170 * glow(6 * (number - 90), 60, 35)


def light_switch(number):
    """The camera is burnt out until its exposure has followed."""
    gain = np.interp(number, (59, 60, 66, 85), (0.01, 12, 12, 1))
    return gain * room() * (1 - 0.7 * (np.abs(X - Y - 60) < 12)[..., None])


def pan(number):
    wide = np.random.default_rng(3).normal(0, 1, (180, 480, 3))
    left = round(240 * (1 - np.cos(np.pi * np.clip((number - 90) / 50, 0, 1))) / 2)
    return (120 + 300 * ndimage.gaussian_filter(wide, (3, 3, 1)))[:, left : left + 240]


@pytest.mark.parametrize("scene", [moths, rain, snow, bush, torn, beam, light_switch, pan])
def test_only_the_walker_is_an_event(tmp_path, scene):
    frames = [with_walker(scene(number), number) for number in range(FRAMES)]
    assert_only_the_walker(answers(tmp_path, frames))
    assert_only_the_walker(answers(tmp_path, frames, config="scan"))


@pytest.mark.parametrize("weather", [rain, snow])
def test_a_small_bright_walker_is_no_drop(tmp_path, weather):
    frames = (with_walker(weather(number), number, 16, 240) for number in range(FRAMES))
    assert spans(answers(tmp_path, frames)) == [pytest.approx(VISIT, abs=0.7)]


def test_a_walker_is_found_by_a_camera_that_is_out_of_focus(tmp_path):
    frames = (with_walker(room().copy(), number) for number in range(FRAMES))
    blurred = (ndimage.gaussian_filter(frame, (3, 3, 0)) for frame in frames)
    assert_only_the_walker(answers(tmp_path, blurred))


def test_whoever_switches_on_the_light_is_an_event(tmp_path):
    gains = [0.25 if number < 9.5 * RATE else 1 for number in range(FRAMES)]
    frames = (gain * with_walker(room().copy(), number) for number, gain in enumerate(gains))
    assert_only_the_walker(answers(tmp_path, frames))


def test_a_model_that_was_saved_just_after_a_light_switch_can_be_frozen(tmp_path):
    model = bgcli.create("steady", device="cpu")
    model.apply_batch(np.uint8([0.02 * room()] * 30 + [room()] * 3))
    model.save(tmp_path / "model.npz")
    frames = (with_walker(room().copy(), number) for number in range(FRAMES))
    options = {"load_model": tmp_path / "model.npz", "learning_rate": 0}
    assert_only_the_walker(answers(tmp_path, frames, **options))


def test_a_car_that_passes_in_a_moment_is_an_event(tmp_path):
    frames = np.array([room()] * 100)
    for step in range(7):
        frames[60 + step, 90:120, 28 * step : 28 * step + 70] = 230
        frames[60 + step, 94:104, 28 * step + 15 : 28 * step + 55] = 20
    assert answers(tmp_path, frames).events == 1


@pytest.mark.parametrize("shade", [20, 240])
def test_a_swarm_is_no_weather(tmp_path, shade):
    random, frames = np.random.default_rng(0), np.array([room()] * 125)
    places, headings = random.uniform(20, (160, 220), (30, 2)), random.uniform(0, 2 * np.pi, 30)
    walls = np.array([176, 236])
    for frame in frames:
        headings += random.normal(0, 0.15, 30)
        places += 1.5 * np.column_stack([np.sin(headings), np.cos(headings)])
        for top, left in np.abs((places + walls) % (2 * walls) - walls).astype(int):
            frame[top : top + 4, left : left + 4] = shade
    objects = answers(tmp_path, frames).rows["objects"]
    assert 27 <= np.median(np.bincount([row["frame"] for row in objects])) <= 31


def test_a_hard_shadow_is_127_and_out_of_the_box(tmp_path):
    frames = np.array([2 * room() - 100] * 150)
    for step in range(100):
        frames[50 + step, 100:130, 20 + step : 90 + step] *= 0.3, 0.22, 0.2
        frames[50 + step, 70:130, 5 + step : 25 + step] = 20, 20, 200
    objects = answers(tmp_path, frames).rows["objects"]
    assert np.median([row["width"] for row in objects]) < 30  # with its shadow, 85
    masks = bgcli.create("steady", device="cpu").apply_batch(np.uint8(frames.clip(0, 255)))
    assert (masks[-1, 100:130, 150:189] == 127).mean() > 0.9  # the rest is being learnt
    assert not (masks[-1, 100:130, 128:189] == 255).any()


def test_a_grey_mouse_that_lingers_on_a_plain_floor_stays_an_object(tmp_path):
    def frames():
        for number in range(500):
            x, y = 40 + number / 4 + 3 * np.sin(number / 9), 90 + 3 * np.cos(number / 13)
            body = ndimage.gaussian_filter(1.0 * (np.hypot(X - x, 1.5 * (Y - y)) < 13), 1.2)
            yield ((165 - X / 12) * (1 - 0.65 * body))[..., None].repeat(3, 2)

    objects = answers(tmp_path, frames(), subjects=1).rows["objects"]
    assert sum(row["seen"] and row["area"] > 280 for row in objects) > 490
