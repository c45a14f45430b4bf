"""The automatic plate."""

import cv2
import numpy as np
import pytest

from benchmarks.matting_scenes import film, shifted
from bgcli import BgcliError, matte
from bgcli.matting.keyframes import Keyframes

PATHS = {
    "walks through": np.linspace(-0.4, 0.4, 12),
    "sits, then leaves": np.r_[np.zeros(17), 0.15, 0.3, 0.45],
    "comes in after one frame and fidgets": np.r_[1, 0.004 * np.sin(np.arange(19))],
    "paces": 0.22 * np.sin(np.arange(20) / 2),
}


@pytest.mark.parametrize("path", PATHS)
def test_the_room_is_found_if_it_is_ever_seen(figure, room, sad, path):
    clip = film(figure, room, PATHS[path])
    result = matte(clip.frames)
    assert (np.abs(result.plate - room.astype(int)).max(axis=2) > 20).mean() < 0.002
    assert sad(result.alphas, clip) < 1.25 * sad(matte(clip.frames, plate=clip.plate).alphas, clip)
    assert result.guessed == 0
    assert not result.warnings


def test_changes_of_exposure_and_a_bump_do_not_spoil_it(figure, room, sad):
    places = np.linspace(-0.4, 0.4, 6)
    conditions = {}, {"gain": 0.75}, {"gain": 1.15, "bump": (3, -2)}
    parts = [film(figure, room, places, **condition) for condition in conditions]
    frames = np.concatenate([part.frames for part in parts])
    clip = parts[0]._replace(alphas=np.concatenate([part.alphas for part in parts]))
    assert sad(matte(frames).alphas, clip) < 1.25 * sad(
        matte(frames, plate=clip.plate).alphas, clip
    )


def test_what_is_never_seen_is_guessed_and_reported(figure, room):
    clip = film(figure, room, 0.012 * np.sin(np.arange(20) / 2))
    result = matte(clip.frames)
    hidden = clip.alphas.min(axis=0) > 0.99
    assert hidden.mean() < result.guessed < 1.8 * hidden.mean()
    assert f"{result.guessed:.1%} of the background is never seen" in result.warnings[0]
    assert result.alphas[:, hidden].mean() > 250
    assert np.abs(result.plate[hidden] - clip.frames[0][hidden].astype(int)).mean() > 30


def test_a_moving_camera_is_refused(room):
    frames = np.stack([shifted(room, 12 * n, 2 * n, cv2.BORDER_WRAP) for n in range(24)])
    with pytest.raises(BgcliError, match="camera moves"):
        matte(frames)


def test_a_slow_drift_is_followed_and_reported(figure, room):
    frames = film(figure, room, np.linspace(-0.4, 0.4, 24)).frames
    drifting = np.stack([shifted(each, n, 0, cv2.BORDER_REFLECT) for n, each in enumerate(frames)])
    assert "camera moves" in matte(drifting).warnings[-1]


@pytest.mark.parametrize("seed", range(3))
def test_keyframes_are_bounded_and_keep_one_rare_frame(seed):
    random = np.random.default_rng(seed)
    keyframes, rare = Keyframes(20, 30), random.integers(600)
    for n in range(600):
        frame = np.full((20, 30, 3), 200, np.uint8)
        if n != rare:
            frame[5:, 8:22] = 50
            frame[random.integers(5, 20, 6), random.integers(8, 22, 6)] = 120
        keyframes.add(frame)
    assert len(keyframes.frames) == keyframes.capacity
    assert keyframes.counts.sum() == 600
    assert sum(frame.min() == 200 for frame in keyframes.frames) == 1


def test_a_real_webcam_clip_whose_subject_never_leaves(data, tmp_path):
    from bgcli import frames

    result = matte(data / "videos" / "webcam_asl_book.mkv", alpha=tmp_path / "alpha.mp4")
    alphas = np.stack([frame for _, frame in frames(tmp_path / "alpha.mp4", grey=True)])
    assert 0.12 < result.guessed < 0.25
    assert alphas[:, 130:440, 295:325].mean() > 250
    assert alphas[:, :, 90:160].mean() < 1
    assert alphas[:, :, 460:].mean() < 1


@pytest.mark.parametrize("noise", [2, 6])
def test_a_close_subject_before_a_plain_wall_is_not_taken_for_the_camera(figure, noise):
    close = cv2.resize(figure[40:240, 110:370], (480, 270))
    wall = np.full((270, 480, 3), (190, 200, 205), np.uint8)
    clip = film(close, wall, 0.02 * np.sin(np.arange(16) / 2), noise=noise)
    result = matte(clip.frames)
    assert np.abs(result.alphas / 255 - clip.alphas).mean() < 0.025
    assert len(result.warnings) == 1
