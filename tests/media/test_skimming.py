import numpy as np
import pytest

from bgcli.media import open_video
from tests.footage import clip


def read(name, **options):
    with open_video(clip(name), **options) as video:
        batches = list(video.batches())
    assert not video.damage
    parts = ("numbers", "times", "frames")
    return [np.concatenate([getattr(batch, part) for batch in batches]) for part in parts]


@pytest.mark.parametrize("start", [None, 3.3])
@pytest.mark.parametrize("name", ["noisy.mp4", "box.mkv", "box.ts", "beep.avi"])
def test_skimmed_frames_keep_their_numbers_times_and_pixels(name, start):
    _, times, frames = read(name)
    numbers, *skimmed = read(name, skim=5, start=start)
    assert np.array_equal(skimmed[0], times[numbers])
    assert np.array_equal(skimmed[1], frames[numbers])
    assert len(numbers) == pytest.approx(5 * (8 - (start or 0)), abs=2)


def test_a_camera_that_takes_single_pictures_is_not_skimmed():
    assert len(read("odd.mkv", skim=5)[0]) == 200
