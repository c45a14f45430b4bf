"""OpenCV as the oracle, on made-up footage and, where it is there, on real footage."""

import numpy as np
import pytest

import bgcli
from tests import scenes
from tests.scenes import apply_each

cv2 = pytest.importorskip("cv2")
cv2.setNumThreads(1)


def opencv(algo, *arguments, **setters):
    home = cv2 if algo in ("mog2", "knn") else getattr(cv2, "bgsegm", None)
    if home is None:
        pytest.skip("this OpenCV has no bgsegm")
    model = getattr(home, f"createBackgroundSubtractor{algo.upper()}")(*arguments)
    for name, value in setters.items():
        getattr(model, f"set{name}")(value)
    return model


@pytest.fixture(params=["made-up", "made-up grey", "highway", "hallandmonitor"])
def frames(request):
    if request.param.startswith("made-up"):
        return scenes.busy(200, 48, 80, grey="grey" in request.param)
    return scenes.clip(
        request.getfixturevalue("data") / "scenes" / request.param / "input.mp4", 250
    )


# Our parameters, the arguments and setters that mean the same to OpenCV, and the warm-up.
EXACT = {
    "mog2": ("mog2", {}, (), {}, 1),
    "mog2 tuned": (
        "mog2",
        {
            "history": 40,
            "var_threshold": 25,
            "n_mixtures": 3,
            "background_ratio": 0.7,
            "var_threshold_gen": 6,
            "var_init": 20,
            "var_min": 2,
            "var_max": 50,
            "complexity_reduction_threshold": 0.2,
            "shadow_value": 90,
            "shadow_threshold": 0.3,
        },
        (40, 25),
        {
            "NMixtures": 3,
            "BackgroundRatio": 0.7,
            "VarThresholdGen": 6,
            "VarInit": 20,
            "VarMin": 2,
            "VarMax": 50,
            "ComplexityReductionThreshold": 0.2,
            "ShadowValue": 90,
            "ShadowThreshold": 0.3,
        },
        1,
    ),
    "mog2 without shadows": ("mog2", {"detect_shadows": False}, (500, 16, False), {}, 1),
    "mog": ("mog", {}, (), {}, 0),
    "mog tuned": (
        "mog",
        {"history": 30, "n_mixtures": 3, "background_ratio": 0.5, "noise_sigma": 4},
        (30, 3, 0.5, 4),
        {},
        0,
    ),
    "cnt": ("cnt", {}, (), {}, 15),
    "cnt tuned": (
        "cnt",
        {"min_pixel_stability": 4, "max_pixel_stability": 100},
        (4, True, 100),
        {},
        4,
    ),
    "cnt plain": ("cnt", {"use_history": False}, (15, False), {}, 15),
}


@pytest.mark.parametrize("case", EXACT)
@pytest.mark.parametrize("rate", [None, 0.1])
def test_masks_equal_opencvs_after_the_warm_up(frames, case, rate):
    algo, parameters, arguments, setters, warm_up = EXACT[case]
    rate = None if case == "cnt plain" else rate
    theirs, ours = (
        opencv(algo, *arguments, **setters),
        bgcli.create(algo, device="cpu", **parameters),
    )
    expected = apply_each(theirs, frames, learningRate=rate or -1)
    masks = ours.apply_batch(frames, rate)
    assert not masks[:warm_up].any()
    assert np.mean(masks[warm_up:] == expected[warm_up:]) >= 0.9999
    if algo == "mog2":
        np.testing.assert_array_equal(ours.background(), theirs.getBackgroundImage())


@pytest.mark.parametrize("tuned", [False, True])
def test_gmg_without_training_equals_opencv_started_earlier(frames, tuned):
    parameters = {
        "max_features": 5,
        "default_learning_rate": 0.1,
        "quantization_levels": 9,
        "background_prior": 0.7,
        "smoothing_radius": 3,
        "min_val": 0,
        "max_val": 255,
    }
    setters = {
        "MaxFeatures": 5,
        "DefaultLearningRate": 0.1,
        "QuantizationLevels": 9,
        "BackgroundPrior": 0.7,
        "SmoothingRadius": 3,
    }
    theirs = opencv("gmg", 1, 0.8, **setters if tuned else {})
    theirs.apply(frames[0])
    ours = bgcli.create("gmg", device="cpu", initialization_frames=0, **parameters if tuned else {})
    assert np.mean(ours.apply_batch(frames)[1:] == apply_each(theirs, frames)[1:]) >= 0.9999


def disagreement(one, other):
    return np.mean(one[8:] != other[8:])


def test_knn_is_as_close_to_opencv_as_another_seed_is(frames):
    runs = []
    for seed in 1, 2:
        cv2.setRNGSeed(seed)
        runs.append(apply_each(opencv("knn"), frames))
    ours = bgcli.create("knn", device="cpu").apply_batch(frames)
    assert disagreement(ours, runs[0]) <= 1.1 * disagreement(*runs)


# With a fixed threshold and interval, LSBP's departures have nothing to act on.
SAMPLED = {
    "gsoc": ({}, ()),
    "lsbp": (
        {"t_lower": 8, "t_upper": 8.01, "r_inc_dec": 0, "t_dec": 0},
        (0, 20, 16, 8, 8.01, 1, 0, 10, 0),
    ),
}


@pytest.mark.parametrize("algo", SAMPLED)
def test_sample_models_are_as_close_to_opencv_as_it_is_to_itself_mirrored(data, algo):
    frames = scenes.clip(data / "scenes/highway/input.mp4", 250)[:, 40:200, 40:240]
    parameters, arguments = SAMPLED[algo]
    theirs = apply_each(opencv(algo, *arguments), np.ascontiguousarray(frames))
    mirrored = apply_each(opencv(algo, *arguments), frames[:, :, ::-1].copy())[:, :, ::-1]
    ours = bgcli.create(algo, device="cpu", **parameters).apply_batch(frames)
    assert disagreement(ours, theirs) <= 1.15 * disagreement(mirrored, theirs)
