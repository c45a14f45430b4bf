import io

import numpy as np
import pytest

import bgcli
from bgcli.image.motion import fit_homography
from bgcli.media import read_image, resize
from tests import scenes


@pytest.fixture(params=["made-up", "photograph"])
def picture(request):
    if request.param == "made-up":
        return scenes.backdrop(360, 640)
    return resize(read_image(request.getfixturevalue("data") / "matting/scenery.jpg"), 640, 360)


@pytest.mark.parametrize("algo", ["gsoc", "lsbp"])
@pytest.mark.parametrize("step", [(3, 1), (1.7, 0.6), (0.4, 0)])
def test_compensation_removes_most_false_foreground(picture, algo, step):
    frames, truth = scenes.pan(picture, 60, step, 240, 320)
    plain, compensated = (
        bgcli.create(algo, device="cpu", mc=mc).apply_batch(frames) == 255 for mc in (False, True)
    )
    assert (compensated & ~truth).sum() <= 0.1 * (plain & ~truth).sum()
    assert compensated[truth].mean() > 0.7


@pytest.mark.parametrize("algo", ["gsoc", "lsbp"])
def test_a_failed_fit_keeps_the_model(algo):
    frames = scenes.still(12, scenes.backdrop(120, 160))
    frames[6] = 0
    frames[8] = scenes.backdrop(120, 160, seed=1)
    masks = bgcli.create(algo, device="cpu", mc=True).apply_batch(frames)
    assert masks[6].mean() > 200
    assert masks[-1].mean() < 1


def test_a_saved_model_goes_on_following_the_camera():
    frames, _ = scenes.pan(scenes.backdrop(200, 260), 20, (1.7, 0.6), 120, 160)
    model, file = bgcli.create("gsoc", device="cpu", mc=True), io.BytesIO()
    model.apply_batch(frames[:9])
    model.save(file)
    loaded = bgcli.load(file, device="cpu")
    np.testing.assert_array_equal(loaded.apply_batch(frames[9:]), model.apply_batch(frames[9:]))


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_ignores_a_third_of_the_points(seed):
    random = np.random.default_rng(seed)
    true = np.eye(3) + random.normal(0, 1, (3, 3)) * [
        [0.02, 0.02, 5],
        [0.02, 0.02, 5],
        [2e-5, 2e-5, 0],
    ]
    starts = random.uniform(0, 400, (150, 2))
    mapped = np.c_[starts, np.ones(150)] @ true.T
    ends = mapped[:, :2] / mapped[:, 2:]
    seen = ends + random.normal(0, 0.05, ends.shape)
    seen[:50] += random.uniform(3, 20, 2)
    fitted = np.c_[starts, np.ones(150)] @ fit_homography(starts, seen, 400).T
    assert np.abs(fitted[:, :2] / fitted[:, 2:] - ends).max() < 0.15
