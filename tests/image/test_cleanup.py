import numpy as np
import pytest

import bgcli
from bgcli.image.cleanup import MaskFilters
from tests import scenes

ndimage = pytest.importorskip("scipy.ndimage")
EIGHT = np.ones((3, 3))


@pytest.fixture(params=range(4))
def masks(request):
    random = np.random.default_rng(request.param)
    shape = (2, *random.integers(1, 100, 2)) if request.param else (2, 64, 128)
    field = ndimage.uniform_filter(random.random(shape), (1, *[request.param + 1] * 2))
    return np.select([field > 0.53, field < 0.4], [255, 127]).astype("u1")


def filtered(device, masks, step, *arguments):
    on_device = device.upload(masks.copy())
    getattr(MaskFilters(device), step)(on_device, *arguments)
    return device.download(on_device)


@pytest.mark.parametrize(
    ("step", "side", "oracle"),
    [
        ("median", 5, ndimage.median_filter),
        *(("open", side, ndimage.grey_opening) for side in (2, 3)),
        ("close", 7, ndimage.grey_closing),
    ],
)
def test_box_filters_equal_scipys_and_keep_other_shadows(device, masks, step, side, oracle):
    expected = oracle((masks == 255).astype("u1"), (1, side, side), mode="nearest") > 0
    result = filtered(device, masks, step, side)
    np.testing.assert_array_equal(result == 255, expected)
    assert not (result == 127)[masks != 127].any()
    assert (result == 127)[(masks == 127) & ~expected].all()


def test_smoothing_is_a_thresholded_binomial_blur(device, masks):
    taps = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])[None]
    expected = ndimage.convolve((masks == 255).astype(int), taps, mode="mirror") >= 128
    np.testing.assert_array_equal(filtered(device, masks, "smooth"), expected * 255)


@pytest.mark.parametrize(("step", "value"), [("remove_small", 0), ("fill_small_holes", 255)])
def test_small_regions_are_painted_over(device, masks, step, value):
    expected = masks.copy()
    for mask in expected:
        labels, _ = ndimage.label((mask == 255) != bool(value), EIGHT)
        mask[(np.bincount(labels.ravel()) < 9)[labels] & (labels > 0)] = value
    np.testing.assert_array_equal(filtered(device, masks, step, 9), expected)


def test_clean_up_follows_any_method():
    frames, steps = scenes.busy(), bgcli.CleanUp(median=3, close=5, min_area=40)
    expected = bgcli.create("mog2", device="cpu").apply_batch(frames)
    model = bgcli.create("mog2", device="cpu", clean_up=steps)
    for step, size in ("median", 3), ("close", 5), ("remove_small", 40):
        expected = filtered(model.device, expected, step, size)
    np.testing.assert_array_equal(model.apply_batch(frames), expected)


@pytest.mark.parametrize("steps", [{"median": 4}, {"open": -1}, {"close": 256}, {"min_area": 1.5}])
def test_impossible_steps_are_refused(steps):
    with pytest.raises(bgcli.UsageError, match=next(iter(steps))):
        bgcli.CleanUp(**steps)
