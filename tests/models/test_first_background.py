"""What `steady` takes for the empty scene when it looks ahead."""

import numpy as np
import pytest

import bgcli
from tests import scenes
from tests.footage import decode, draw

RATE, SECONDS = 5, 30


def masks_of(folder, frames, **options):
    bgcli.run(
        draw(folder / "in.mkv", scenes.with_noise(frames), RATE), out=folder / "o.mkv", **options
    )
    return decode(folder / "o.mkv")[1] == 255


def with_visitor(seed, stays, *, stirs):
    """Frames and their truth. The visitor is there from the first, and walks off after so long."""
    random = np.random.default_rng(seed)
    frames = scenes.still(RATE * SECONDS, scenes.backdrop(96, 128, seed))
    truth, (top, left) = np.zeros(frames.shape[:3], bool), random.integers(10, 40, 2)
    for number, shape in enumerate(truth):
        sway = round(stirs * 1.4 * np.sin(number / 2))
        moved = left + sway + 12 * max(0, number - RATE * stays)
        shape[top : top + 44, moved : moved + 20] = True
    frames[truth] = random.permutation([15, 60, 235])
    return frames, truth


@pytest.mark.parametrize("seed", range(4))
def test_someone_who_stands_for_most_of_the_file_is_found_at_once(tmp_path, seed):
    frames, truth = with_visitor(seed, 20, stirs=True)
    masks = masks_of(tmp_path, frames)
    assert (masks[0] & truth[0]).sum() > 0.9 * truth[0].sum() and masks[-5:].mean() < 0.002


@pytest.mark.parametrize("seed", range(4))
def test_a_parked_car_is_background_until_it_leaves_and_leaves_no_ghost(tmp_path, seed):
    masks = masks_of(tmp_path, with_visitor(seed, 20, stirs=False)[0])
    assert masks[: 19 * RATE].mean() < 0.002 < masks[20 * RATE + 2].mean()
    assert masks[26 * RATE :].mean() < 0.002


def test_nothing_past_the_end_is_looked_at(tmp_path):
    frames = with_visitor(0, 26, stirs=True)[0]
    cut = masks_of(tmp_path, frames[: 20 * RATE])
    np.testing.assert_equal(masks_of(tmp_path, frames, end=20, overwrite=True), cut)
