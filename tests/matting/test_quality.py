"""Error ceilings on drawn clips whose alpha is known."""

import cv2
import numpy as np
import pytest

from benchmarks.matting_accuracy import flicker
from benchmarks.matting_scenes import draw_room, film, shifted, through_h264
from bgcli import matte
from bgcli.media import read_image

PLACES = np.linspace(-0.25, 0.25, 4)


def alphas_of(clip, **settings):
    return matte(clip.frames, plate=clip.plate, set=settings).alphas


@pytest.mark.parametrize("is_compressed", [False, True])
def test_the_error_is_far_below_the_best_difference_keys(walk, sad, is_compressed):
    clip = walk
    if is_compressed:
        packed = through_h264(np.concatenate([walk.plate[None], walk.frames]))
        clip = walk._replace(frames=packed[1:], plate=packed[0])
    distances = np.linalg.norm(clip.frames.astype("f4") - clip.plate, axis=-1)
    keys = [np.clip((distances - low) / ramp, 0, 1) for low in (6, 12, 24) for ramp in (4, 25, 60)]
    assert sad(alphas_of(clip), clip) < 0.6 * min(sad(255 * key, clip) for key in keys)


@pytest.mark.parametrize(
    "condition",
    [
        {"gain": 0.7},
        {"gain": 1.4},
        {"gain": (0.85, 1, 1.15)},
        {"bump": (3, -2)},
        {"bump": (0.5, 1.5), "gain": 0.8},
    ],
)
def test_light_and_bumps_add_little_error(walk, figure, room, sad, condition):
    clip = film(figure, room, PLACES, **condition)
    assert sad(alphas_of(clip), clip) < 1.25 * sad(alphas_of(walk), walk)


def test_a_shadow_adds_no_more_error_than_the_manual_admits(walk, figure, room, sad):
    """Shadows miss the target of 25% more. This only keeps the manual's 49% from growing."""
    clip = film(figure, room, PLACES, shadow=0.3)
    assert sad(alphas_of(clip), clip) < 1.5 * sad(alphas_of(walk), walk)


@pytest.mark.parametrize(
    ("switch", "condition"),
    [("exposure", {"gain": 1.3}), ("align", {"bump": (4, 3)}), ("shadows", {"shadow": 0.3})],
)
def test_each_correction_can_be_turned_off(figure, room, sad, switch, condition):
    clip = film(figure, room, [0], **condition)
    assert sad(alphas_of(clip, **{switch: False}), clip) > 1.5 * sad(alphas_of(clip), clip)


def test_a_jump_in_mid_clip_is_followed_at_once(figure, room, walk, sad):
    after = film(figure, room, PLACES, gain=0.7, bump=(3, 2))
    result = matte(np.concatenate([walk.frames, after.frames, walk.frames]), plate=walk.plate)
    usual = sad(result.alphas[:4], walk)
    assert sad(result.alphas[4:8], after) < 1.3 * usual
    assert sad(result.alphas[8:], walk) < 1.1 * usual
    assert not result.warnings


def test_a_subject_who_fills_most_of_the_picture_does_not_take_over_the_exposure(room):
    frames = np.repeat(room[None], 8, axis=0)
    for n, frame in enumerate(frames):
        frame[:, : 50 * n] = frame[:, : 50 * n].mean(axis=2, keepdims=True) * (0.4, 0.7, 1.1)
    alpha = matte(frames, plate=room).alphas[-1]
    assert alpha[:, :340].mean() > 245
    assert not alpha[:, 365:].any()


def test_refining_helps_and_the_worst_patches_are_enough(walk, sad):
    coarse, sampled, full = (
        sad(alphas_of(walk, **settings), walk)
        for settings in ({"refine_share": 0}, {}, {"refine": "full"})
    )
    assert sampled < 0.92 * coarse
    assert full <= sampled < 1.05 * full
    assert sad(alphas_of(walk, refine="thresholding"), walk) < 0.92 * coarse
    assert sad(alphas_of(walk, refine="thresholding", refine_threshold=1), walk) == coarse


def test_refining_more_patches_is_no_worse_even_where_clothes_match_the_wall(figure, room, sad):
    wall = room.copy()
    wall[190:240, 200:280] = figure[215, 240, :3]
    clip = film(figure, wall, [0], noise=3)
    choices = [{"refine_share": share} for share in (0, 0.04, 0.08, 1)] + [{"refine": "full"}]
    errors = [sad(alphas_of(clip, **settings), clip) for settings in choices]
    assert errors == sorted(errors, reverse=True)


@pytest.mark.parametrize("has_plate", [True, False])
def test_noise_on_a_plain_wall_is_not_taken_for_a_moving_camera(figure, has_plate):
    wall = np.full((270, 480, 3), (190, 200, 205), np.uint8)
    clip = film(figure, wall, np.linspace(-0.6, 0.6, 10), noise=9)
    result = matte(clip.frames, plate=clip.plate if has_plate else None)
    assert not result.warnings
    assert np.abs(result.alphas / 255 - clip.alphas).mean() < 0.02


def test_edges_lose_the_colour_of_the_old_room(figure):
    clip = film(figure, np.full((270, 480, 3), (60, 220, 60), np.uint8), [0])
    cutout = matte(clip.frames[0], plate=clip.plate).pictures
    edge = (figure[..., 3] > 0.25) & (figure[..., 3] < 0.75)
    true_green = figure[edge, 1] / figure[edge, 3]
    before, after = ((each[edge, 1] - true_green).mean() for each in (clip.frames[0], cutout))
    assert abs(after) < before / 2.5


def test_clear_pixels_keep_nothing_of_the_room(walk):
    cutout = matte(walk.frames[0], plate=walk.plate).pictures
    far = cv2.dilate(cutout[..., 3], np.ones((25, 25))) == 0
    assert far.mean() > 0.5
    assert not cutout[far].any()


def test_a_still_noisy_scene_does_not_flicker(figure, room):
    clip = film(figure, room, np.zeros(24), noise=4)
    (mean, worst), (unsteadied, _) = flicker(clip), flicker(clip, steady=False)
    assert mean < min(1, unsteadied / 5)
    assert worst < 24


def test_white_on_white_leaves_no_trail(room):
    plate = room.copy()
    plate[105:125, 100:120] = 255
    frames = np.repeat(plate[None], 4, axis=0)
    for frame, left in zip(frames, (70, 70, 70, 300), strict=True):
        frame[70:190, left : left + 80] = 255
    alphas = matte(frames, plate=plate).alphas
    assert alphas[2, 105:125, 100:120].min() == 255
    assert not alphas[3, :, :200].any()


def test_steadying_does_not_lag_behind_slow_movement(figure, room, sad):
    clip = film(figure, room, np.arange(12) / 480)
    assert sad(alphas_of(clip), clip) < 1.08 * sad(alphas_of(clip, steady=False), clip)


@pytest.mark.parametrize("seed", range(4))
def test_an_empty_room_of_any_size_stays_empty_under_any_light(seed):
    random = np.random.default_rng(seed)
    room = draw_room(*random.integers(16, 300, 2).tolist(), seed)
    lit = room * random.uniform(0.75, 1.2, 3) + random.uniform(-8, 8)
    frames = (lit + random.normal(0, 2, (3, *room.shape))).clip(0, 255).astype("u1")
    result = matte(frames, plate=room)
    assert not result.alphas.any()
    assert "no subject" in result.warnings[0]


def test_a_plate_from_a_moving_camera_is_reported(figure, room):
    frames = film(figure, room, np.zeros(20)).frames
    panned = np.stack(
        [shifted(each, 6 * n, 0, cv2.BORDER_REFLECT) for n, each in enumerate(frames)]
    )
    assert "camera moves" in matte(panned, plate=room).warnings[0]


@pytest.mark.parametrize(("name", "face"), [("real-1", (540, 800)), ("real-2", (560, 860))])
def test_real_frames_from_a_hand_held_camera(data, name, face):
    frame = read_image(data / "matting" / f"{name}.jpg")
    result = matte(frame, plate=data / "matting" / "real-plate.jpg")
    row, column = face
    assert result.alphas[row - 60 : row + 60, column - 60 : column + 60].min() == 255
    assert result.alphas[850:, 650:1000].min() == 255
    assert not result.alphas[:, :430].any()
    assert not result.alphas[:, 1250:].any()
    assert not result.warnings
