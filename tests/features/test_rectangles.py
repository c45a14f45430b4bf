import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from bgcli import UsageError
from bgcli.detection.rectangles import PATTERNS
from bgcli.detection.three_region import projection_weights
from bgcli.features import haar_features, integral_image, three_region_features

WINDOW = np.random.default_rng(0).integers(0, 256, (9, 17), "u1")


def test_sums_and_features_worked_by_hand():
    image = np.array([[1, 2, 4], [8, 16, 32]], "u1")
    assert integral_image(image).tolist() == [[0, 0, 0, 0], [0, 1, 3, 7], [0, 9, 27, 63]]
    assert haar_features(image, "two-x").tolist() == [1, 9, 2, 18, 8, 16]
    assert haar_features(image, "three-x").tolist() == [-3, -27, -24]
    assert haar_features(image, "four").tolist() == [-7, -14]


def test_a_window_that_is_not_square_equals_direct_sums():
    height, width = WINDOW.shape
    expected = []
    for signs in map(np.array, PATTERNS.values()):
        for y, x in np.ndindex(height, width):
            for high in range(1, (height - y) // signs.shape[0] + 1):
                for wide in range(1, (width - x) // signs.shape[1] + 1):
                    mask = signs.repeat(high, 0).repeat(wide, 1)
                    expected.append((WINDOW[y:, x:][: len(mask), : mask.shape[1]] * mask).sum())
    np.testing.assert_array_equal(haar_features(WINDOW), expected)


def test_features_equal_scikit_images():
    feature = pytest.importorskip("skimage.feature")
    table = WINDOW.astype("i8").cumsum(0).cumsum(1)
    expected = feature.haar_like_feature(table, 0, 0, 17, 9)
    np.testing.assert_array_equal(haar_features(np.stack([~WINDOW, WINDOW]))[1], expected)


def test_one_size_gives_a_map_of_every_place():
    mask = np.kron(PATTERNS["three-y"], np.ones((2, 5), int))
    expected = (sliding_window_view(WINDOW, mask.shape) * mask).sum(axis=(2, 3))
    np.testing.assert_array_equal(haar_features(WINDOW, "three-y", rectangle=(5, 2)), expected)


def test_a_white_4k_frame_does_not_overflow():
    white = np.full((2160, 4096), 255, "u1")
    assert integral_image(white)[-1, -1] == 255 * white.size > 2**31
    for rectangle in (8, 8), (2048, 2160):
        assert not haar_features(white, "two-x", rectangle=rectangle).any()
    assert (haar_features(white, "three-x", rectangle=(9, 9)) == -255 * 81).all()


def test_all_features_of_a_frame_are_refused_with_their_count():
    assert len(haar_features(np.zeros((24, 24), "u1"))) == 162_336
    with pytest.raises(UsageError, match="45,262,796,800 features of a 640x480"):
        haar_features(np.zeros((480, 640), "u1"))
    with pytest.raises(UsageError, match="three-region features of a 640x480"):
        three_region_features(np.zeros((480, 640), "u1"))


def test_three_region_features_equal_direct_sums():
    sums = sliding_window_view(WINDOW.astype(int), (2, 2)).sum(axis=(2, 3))
    x1, x2, x3 = (sums[y : y + 4, x : x + 4].ravel() for y, x in ((0, 0), (0, 12), (4, 6)))
    expected = x3 + x2[:, None] - 2 * x1[:, None, None]
    np.testing.assert_array_equal(three_region_features(WINDOW, region=5), expected)
    assert three_region_features(np.zeros((20, 20), "u1"), region=12).size == 1_771_561


def test_projection_weights_vary_as_those_of_a_full_gaussian_matrix():
    unit = np.eye(9).reshape(9, 3, 3)  # each box sum alone, with three places in each region
    features = unit[:, 2, None, None] + unit[:, 1, None, :, None] - 2 * unit[:, 0, :, None, None]
    features = features.reshape(9, 27)
    covariance = np.cov(projection_weights(3, 100_000, 0))
    np.testing.assert_allclose(covariance, features @ features.T / 27, atol=0.02)


def test_a_projection_keeps_the_length_of_the_features():
    full = three_region_features(WINDOW, region=5).astype(float)
    short = three_region_features(WINDOW, region=5, projections=5000)
    assert np.mean(short**2) == pytest.approx(np.mean(full**2), rel=0.06)
