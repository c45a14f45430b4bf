import numpy as np
import pytest

import bgcli
from bgcli import UsageError
from bgcli.features import lbp_histogram

NOISE = np.random.default_rng(0).integers(0, 256, (41, 53), "u1")
WINDOW = np.array([[9, 6, 1], [7, 5, 5], [2, 3, 4]])


def circle_differences(image, points, radius):
    """Each point minus the centre in doubles, (points, H, W), with zeros outside."""
    reach = int(radius) + 2
    padded = np.pad(image.astype(float), reach)
    rows, columns = np.indices(image.shape) + reach
    samples = []
    for angle in 2 * np.pi * np.arange(points) / points:
        (down, fy), (right, fx) = (divmod(radius * x, 1) for x in (-np.sin(angle), np.cos(angle)))
        y, x = rows + int(down), columns + int(right)
        upper, lower = ((1 - fx) * padded[n, x] + fx * padded[n, x + 1] for n in (y, y + 1))
        samples.append((1 - fy) * upper + fy * lower - image)
    return np.array(samples)


@pytest.mark.parametrize(
    ("method", "points", "code"),
    [
        ("basic", 8, 0b00011101),  # from the right, anticlockwise: 5 1 6 9 7 2 3 4
        ("plain", 4, 0b0111),  # 5 6 7 3
        ("riu2", 4, 3),
        ("u2", 4, 9),
        ("var", 4, 2.1875),
        ("plain", 8, 0b00011101),  # the corners become 3.2, 7.6, 3.5 and 4.1
        ("riu2", 8, 9),
        ("u2", 8, 58),
    ],
)
def test_a_window_worked_by_hand(method, points, code):
    assert bgcli.lbp(WINDOW, points, 1, method)[1, 1] == code


def test_the_least_rotation_worked_by_hand():
    assert bgcli.lbp(np.array([[0, 0, 0], [9, 5, 0], [0, 9, 0]]), 4, 1, "ri")[1, 1] == 0b0011


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (5, 1.7), (16, 2)])
@pytest.mark.parametrize(
    ("method", "theirs"),
    [
        ("plain", "default"),
        ("ri", "ror"),
        ("u2", "nri_uniform"),
        ("riu2", "uniform"),
        ("var", "var"),
    ],
)
def test_codes_equal_scikit_images_but_for_rounded_ties(points, radius, method, theirs):
    feature = pytest.importorskip("skimage.feature")
    expected = feature.local_binary_pattern(NOISE, points, radius, theirs)
    clear = (np.abs(circle_differences(NOISE, points, radius)) > 0.01).all(axis=0)
    assert clear.mean() > 0.9
    codes = bgcli.lbp(NOISE, points, radius, method)
    np.testing.assert_allclose(codes[clear], expected[clear], rtol=1e-5 * (method == "var"))


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3), (32, 4)])
def test_flat_images_give_all_ones_at_every_level(device, points, radius):
    flat = np.broadcast_to(np.arange(256, dtype="u1")[:, None, None], (256, 10, 11))
    for method, code in ("plain", 2**points - 1), ("riu2", points):
        codes = bgcli.lbp(flat, points, radius, method, device)
        assert (codes[:, radius:-radius, radius:-radius] == code).all()


def test_thirty_two_points_fill_thirty_two_bits():
    differences = circle_differences(NOISE, 32, 4)
    clear = (np.abs(differences) > 0.01).all(axis=0)
    bits = differences[:, clear] >= 0
    turns = [2 ** np.arange(32) @ np.roll(bits, turn, axis=0) for turn in range(32)]
    np.testing.assert_array_equal(bgcli.lbp(NOISE, 32, 4, "plain")[clear], turns[0])
    np.testing.assert_array_equal(bgcli.lbp(NOISE, 32, 4, "ri")[clear], np.min(turns, axis=0))


def test_a_quarter_turn_changes_no_code_even_among_ties():
    coarse = NOISE // 64
    turned = bgcli.lbp(np.rot90(coarse), 24, 3)
    np.testing.assert_array_equal(turned, np.rot90(bgcli.lbp(coarse, 24, 3)))


def test_depth_colour_and_batches_do_not_change_codes():
    expected = bgcli.lbp(NOISE)
    colour = np.dstack([NOISE] * 3)
    deep = (NOISE.astype("u2") * 256).astype(">u2")
    for same in colour, np.dstack([colour, NOISE[::-1]]), deep, colour / 4, NOISE.tolist():
        np.testing.assert_array_equal(bgcli.lbp(same), expected)
    for batch in np.stack([~NOISE, NOISE]), np.stack([~colour, colour]):
        np.testing.assert_array_equal(bgcli.lbp(batch)[1], expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"points": 33}, "points must be a whole number from 2 to 32, got 33"),
        ({"radius": 0}, "radius must be"),
        ({"radius": 21}, "53x41, smaller than the 43x43 operator"),
        ({"method": "uniform"}, "basic, plain, ri, u2, riu2 or var"),
        ({"method": "basic", "radius": 2}, "use method plain"),
        ({"image": "bark.png"}, "array of pixels, got str"),
        ({"image": np.zeros(9)}, r"got \(9,\)"),
        ({"image": np.full((5, 5), np.nan)}, "finite"),
        ({"image": np.zeros((5, 5), complex)}, "real numbers"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        bgcli.lbp(**{"image": NOISE, **arguments})


def test_histograms_go_by_scale_block_and_code_without_the_border():
    image, expected = NOISE[:40, :52], []
    for points, radius in (8, 1), (16, 2):
        codes = bgcli.lbp(image, points, radius)[radius:-radius, radius:-radius]
        blocks = [block for band in np.vsplit(codes, 2) for block in np.hsplit(band, 2)]
        expected += [np.bincount(block.ravel(), minlength=points + 2) for block in blocks]
    counts = lbp_histogram(image, "8:1, 16:2", blocks=(2, 2))
    np.testing.assert_array_equal(counts, np.concatenate(expected))


def test_var_splits_each_code_and_ignores_contrast():
    dim = NOISE // 4
    joint = lbp_histogram(dim, var_bins=16)
    np.testing.assert_array_equal(joint.reshape(10, 16).sum(axis=1), lbp_histogram(dim))
    by_level = lbp_histogram(dim, method="var")
    np.testing.assert_array_equal(joint.reshape(10, 16).sum(axis=0), by_level)
    assert np.count_nonzero(by_level) > 3
    np.testing.assert_array_equal(lbp_histogram(dim * 4, var_bins=16), joint)


def test_completed_codes_join_sign_magnitude_and_centre():
    differences = circle_differences(NOISE, 4, 1)[:, 1:-1, 1:-1].round()

    def riu2(bits):
        return np.where((bits != np.roll(bits, 1, axis=0)).sum(axis=0) <= 2, bits.sum(axis=0), 5)

    sign, magnitude = riu2(differences >= 0), riu2(abs(differences) >= abs(differences).mean())
    codes = (sign * 6 + magnitude) * 2 + (NOISE[1:-1, 1:-1] >= NOISE.mean())
    expected = np.bincount(codes.ravel(), minlength=72)
    np.testing.assert_array_equal(lbp_histogram(NOISE, "4:1", "completed"), expected)


def test_more_bins_than_memory_holds_are_refused_with_the_count():
    with pytest.raises(UsageError, match="4,294,967,296 histogram bins"):
        lbp_histogram(NOISE, "32:4", "plain")


def test_mangled_scales_give_a_result_or_a_clear_error():
    from bgcli.texture.histograms import parse_scales

    random, accepted = np.random.default_rng(1), 0
    for _ in range(2000):
        text = "".join(random.choice([*"8821:::,.-e ", "nan", "\xb2"], random.integers(0, 7)))
        try:
            scales = parse_scales(text)
        except UsageError:
            continue
        accepted += 1
        assert parse_scales(",".join(map(str, scales))) == scales
    assert accepted > 5
