"""Each thing that `steady` promises, on made-up footage."""

from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli.jobs.run import Settings
from bgcli.jobs.scoring import Scene, score_scene
from tests import scenes
from tests.scenes import YELLOW

BOX = np.s_[40:80, 60:90]


def room(count):
    return scenes.with_noise(scenes.still(count, scenes.backdrop(120, 160)))


def masks_of(frames, **parameters):
    return bgcli.create("steady", device="cpu", **parameters).apply_batch(frames)


def overlap(mask, box):
    truth = np.zeros(mask.shape, bool)
    truth[box] = True
    return (truth & (mask == 255)).sum() / (truth | (mask == 255)).sum()


def test_the_sample_clip():
    samples = Path(__file__).parents[2] / "samples"
    scene = Scene("street", samples / "street.mp4", samples / "street-truth.mp4")
    assert score_scene(scene, Settings()).measures()["f_measure"] > 0.9


@pytest.mark.parametrize("gain", [0.6, 1.3, (0.85, 1, 1.2)])
def test_a_sudden_change_of_exposure_shows_only_the_object(gain):
    frames = room(40)
    frames[20:, *BOX] = YELLOW
    frames[30:] = (frames[30:] * np.array(gain)).clip(0, 255)
    assert min(overlap(mask, BOX) for mask in masks_of(frames)[20:]) > 0.9


def test_a_lamp_on_part_of_the_scene_is_soon_no_object():
    frames = room(60)
    rows, columns = np.ogrid[:120, :160]
    lamp = 1 + 0.5 * np.exp(-((rows - 60) ** 2 + (columns - 50) ** 2) / 900)
    frames[50:] = (frames[50:] * lamp[..., None]).clip(0, 255)
    assert (masks_of(frames)[53:] == 255).mean() < 0.003


def test_shake_is_undone_and_the_mask_moves_with_the_frame():
    frames = room(30)
    frames[15:, *BOX] = YELLOW
    shaking, shifts = scenes.shake(frames, 12)
    for mask, shift in zip(masks_of(shaking)[15:], shifts[15:], strict=True):
        assert overlap(np.roll(mask, -shift, (0, 1)), BOX) > 0.9


def test_water_is_learnt_within_a_few_seconds():
    frames = room(80)
    waves = np.stack([scenes.backdrop(60, 160, seed, 3)[..., :1] for seed in range(80)])
    frames[:, 60:] = waves
    frames[70:, *BOX] = (30, 30, 200)
    masks = masks_of(frames)
    assert (masks[60:70] == 255).mean() < 0.002
    assert overlap(masks[-1], BOX) > 0.85


def test_what_stops_stays_until_its_time_is_up():
    frames = room(400)
    frames[20:, *BOX] = YELLOW
    assert overlap(masks_of(frames)[-1], BOX) > 0.95
    assert not masks_of(frames, absorb_after=300)[330:].any()


def test_a_ghost_clears_within_a_dozen_frames():
    frames = room(40)
    frames[:25, *BOX] = YELLOW
    assert not (masks_of(frames)[37:] == 255).any()


def test_a_new_view_is_learnt_within_seconds():
    frames = room(200)
    frames[60:] = scenes.backdrop(120, 160, seed=1)
    assert (masks_of(frames)[-1] == 255).mean() < 0.01


def test_a_grey_animal_on_a_pale_floor_is_no_shadow():
    frames = np.full((30, 120, 160, 3), 128, "u1")
    for number in range(10, 30):
        frames[number, 40:60, 2 * number : 2 * number + 20] = 90
    assert overlap(masks_of(scenes.with_noise(frames))[-1], np.s_[40:60, 58:78]) > 0.9


@pytest.mark.parametrize("size", [(481, 643), (1080, 1920)])
def test_outlines_stay_sharp_in_frames_that_are_shrunk(size):
    frames = scenes.still(8, scenes.backdrop(*size, grain=20))
    box = np.s_[101:222, 203:306]
    frames[4:, *box] = YELLOW
    model = bgcli.create("steady", device="cpu")
    assert overlap(model.apply_batch(frames)[-1], box) > 0.97
    assert np.abs(model.background() - frames[0].astype(int)).mean() < 0.1
