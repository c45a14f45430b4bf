"""Without a plate, what a person holds is kept, and what only lies beside them is not."""

import functools

import cv2
import numpy as np
import pytest

from benchmarks.matting_held import PHASES, draw_box, film_holding, least_kept, stray
from benchmarks.matting_scenes import read_person, shifted, through_h264
from bgcli import matte
from bgcli.matting.held import find_held
from bgcli.media import read_image
from tests.matting.networks import MAGENTA

YELLOW, BLUE, BLACK = (40, 190, 235), (190, 70, 30), (30, 28, 28)
WALL = np.full((270, 480, 3), 200, np.uint8)


@pytest.fixture(scope="module")
def person():
    blank = np.zeros((270, 480), np.uint8)
    cover = cv2.ellipse(blank, (220, 230), (60, 170), 0, 0, 360, 255, -1, cv2.LINE_AA)
    return cover[..., None] / np.float32(255) * np.float32([*MAGENTA, 1])


def alone(person, room, **options):
    return film_holding(person, np.zeros_like(person), room, **options)[0]


@pytest.mark.parametrize(
    ("size", "colour", "printed"),
    [((64, 84), YELLOW, True), ((100, 70), BLUE, False), ((34, 50), BLACK, False)],
)
def test_a_held_box_is_kept_and_stays_out_of_the_plate(person, room, size, colour, printed):
    clip, box = film_holding(person, draw_box(person, size, colour, printed=printed), room)
    result = matte(clip.frames)
    assert least_kept(result.alphas, box) > 0.95
    assert stray(result.alphas, clip) < 0.02
    assert not result.warnings
    assert np.median(np.abs(result.plate[box.min(axis=0) == 1] - np.int16(colour)).max(axis=1)) > 40


@pytest.mark.parametrize("colour", [YELLOW, BLACK])
def test_before_a_plain_wall_the_box_is_neither_the_camera_nor_its_shadow(person, colour):
    thing = draw_box(person, (70, 80), colour, printed=False)
    clip, box = film_holding(person, thing, WALL, shadow=0.25)
    alphas = matte(clip.frames).alphas
    assert least_kept(alphas, box) > 0.95
    assert stray(alphas, clip) < 0.02


def test_the_box_is_kept_after_a_bump(person, room):
    clip, box = film_holding(person, draw_box(person, (64, 84), YELLOW, printed=True), room)
    for stack in clip.frames, clip.alphas, box:
        stack[16:] = [shifted(each, 6, 3, cv2.BORDER_REFLECT) for each in stack[16:]]
    alphas = matte(clip.frames).alphas
    assert least_kept(alphas, box) > 0.95
    assert stray(alphas, clip) < 0.02


def test_the_same_box_on_a_shelf_is_not_kept(person, room):
    box = draw_box(person, (64, 84), YELLOW, printed=True)
    clip = alone(person, box[..., :3] + (1 - box[..., 3:]) * room)
    assert stray(matte(clip.frames).alphas, clip) < 0.01


def test_a_shadow_that_moves_with_the_person_is_not_kept(person, room):
    for behind in room, WALL:
        clip = alone(person, behind, shadow=0.3)
        assert stray(matte(clip.frames).alphas, clip) < 0.01


def lamp(room, phase):
    y, x = np.mgrid[:270, :480]
    glow = np.exp(-((x - 300) ** 2 + (y - 170) ** 2) / 70**2)
    return room * (1 + 0.3 * (phase > 0.5) * glow[..., None])


def curtain(room, phase):
    edge = round(340 + 4 * phase)
    room[:, 250:edge] = BLUE
    return room


@pytest.mark.parametrize("change", [lamp, curtain])
def test_a_change_behind_the_person_is_not_kept_whole(person, room, change):
    clip = alone(person, room)
    for frame, alpha, phase in zip(clip.frames, clip.alphas, PHASES, strict=True):
        added = (change(room.astype(float), phase) - room) * (1 - alpha[..., None])
        frame[:] = (frame + added).clip(0, 255)
    assert matte(clip.frames).alphas[:, :, 295:330].mean() < 1


@functools.cache
def real_person(data, name, *, holding=True):
    """The matte's alphas, the clip, and the box's own alphas."""
    subject = read_person(data / "matting", name, 640, 360)
    scenery = cv2.resize(read_image(data / "matting" / "scenery.jpg"), (640, 360))
    thing = draw_box(subject, (84, 110), YELLOW, printed=True) * holding
    clip, box = film_holding(subject, thing, scenery)
    alphas = matte(through_h264(clip.frames), model=data / "portraits" / "person.onnx").alphas
    return alphas, clip, box


@pytest.mark.parametrize("name", ["person00001", "person00011"])
def test_real_people_keep_their_box(data, name):
    alphas, _, box = real_person(data, name)
    assert least_kept(alphas, box) > 0.9


KEEPS_GAP = pytest.mark.xfail(
    reason="the network keeps the gap between her legs", raises=AssertionError, strict=True
)


@pytest.mark.parametrize("name", ["person00001", pytest.param("person00011", marks=KEEPS_GAP)])
def test_real_people_with_a_box_keep_little_of_the_room(data, name):
    alphas, clip, _ = real_person(data, name)
    assert stray(alphas, clip) < 0.04


def test_a_limb_is_not_taken_for_a_held_thing(data, monkeypatch):
    counts = []

    def counting(*arguments, **options):
        things, shaded = find_held(*arguments, **options)
        counts.append(things.sum())
        return things, shaded

    monkeypatch.setattr("bgcli.matting.mosaic.find_held", counting)
    real_person.__wrapped__(data, "person00011", holding=False)
    assert counts == [0]
