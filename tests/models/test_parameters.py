from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli import BgcliError, UsageError
from bgcli.jobs.run.settings import Settings
from bgcli.models.groups import choose_methods
from bgcli.models.reference import reference_page
from bgcli.options import Option
from tests import scenes


@pytest.mark.parametrize(
    ("algo", "parameters", "message"),
    [
        ("gsock", {}, "did you mean gsoc"),
        ("gsoc", {"n_sample": 3}, "did you mean n_samples"),
        ("gsoc", {"n_samples": 1}, "from 2 to 1023, got 1"),
        ("gsoc", {"n_samples": 2.5}, "whole number"),
        ("gsoc", {"alpha": "nan"}, "alpha must be"),
        ("gsoc", {"mc": "maybe"}, "true or false"),
        ("gsoc", {"seed": -1}, "seed must be"),
        ("gsoc", {"device": "gpu"}, "auto, cpu, cuda"),
        ("gsoc", {"threads": 0}, "threads must be"),
        ("mog", {"background_ratio": 1}, "background_ratio"),
        ("mog2", {"var_min": 80}, "var_min must be at most var_max"),
        ("cnt", {"max_pixel_stability": 15}, "must be below"),
        ("gmg", {"smoothing_radius": 4}, "odd"),
        ("knn", {"knn_samples": 22}, "at most 3 x n_samples"),
        ("lsbp", {"min_count": 21}, "min_count"),
    ],
)
def test_what_cannot_work_is_refused(algo, parameters, message):
    with pytest.raises(UsageError, match=message):
        bgcli.create(algo, **parameters)


@pytest.mark.parametrize(
    ("algo", "parameters", "rate", "message"),
    [
        ("cnt", {}, 0.01, "0.01778 or more"),
        ("cnt", {"use_history": False}, 0.5, "no learning rate"),
        ("gmg", {"update_background_model": False}, 0.5, "no learning rate"),
        ("mog2", {}, 1, "restarts"),
    ],
)
def test_a_rate_that_cannot_work_is_refused(algo, parameters, rate, message):
    with pytest.raises(UsageError, match=message):
        bgcli.create(algo, **parameters).check_learning_rate(rate)


@pytest.mark.parametrize("algo", ["mog", "mog2", "knn", "cnt"])
def test_a_rate_of_one_restarts_as_in_opencv(algo):
    frames, used = scenes.busy(), bgcli.create(algo)
    used.apply_batch(frames)
    assert not used.apply(frames[0], 1).any()
    np.testing.assert_array_equal(
        used.apply_batch(frames[1:]), bgcli.create(algo).apply_batch(frames)[1:]
    )


def test_gmg_learns_from_its_training_and_can_keep_what_stops():
    frames = scenes.still(120)
    frames[:20:2, :20] = 30
    frames[20, :20] = 30
    frames[25:, 30:50, 30:50] = scenes.YELLOW
    usual, selective = (
        bgcli.create(
            "gmg", initialization_frames=20, smoothing_radius=0, selective_update=each
        ).apply_batch(frames)
        for each in (False, True)
    )
    assert not usual[:25].any()
    assert not usual[-1].any()
    assert selective[-1, 33:47, 33:47].all()


def test_text_is_read_as_people_type_it():
    model = bgcli.create(" MOG2", **{"History": " 1e2 ", "detect-shadows": "No"})
    assert (model.parameters.history, model.parameters.detect_shadows) == (100, False)
    assert bgcli.create("mog2", varThreshold=25).parameters.var_threshold == 25
    with pytest.raises(AttributeError, match="make a new model"):
        model.parameters.history = 5


def test_opencvs_spelling_works_wherever_parameters_are_taken():
    given, spelt = {"varThreshold": 25}, {"var_threshold": 25}
    assert choose_methods(["cnt", "mog2"], given) == {"cnt": {}, "mog2": spelt}
    assert Settings.resolve({"algo": "mog2", **given}).parameters == spelt
    assert Settings.resolve({"algo": "mog2", "set": given}).parameters == spelt


def test_mangled_text_gives_a_value_in_range_or_a_clear_error():
    random, declared = np.random.default_rng(0), Option("count", 3, "", 1, 500)
    accepted = 0
    for _ in range(3000):
        text = "".join(random.choice(list("0123456789.,e-+_ naif\0²"), random.integers(0, 5)))
        try:
            value = declared.check(text)
        except UsageError:
            continue
        assert isinstance(value, int)
        assert 1 <= value == float(text) <= 500
        accepted += 1
    assert accepted > 100


def test_a_model_that_cannot_fit_is_refused_with_the_figures():
    with pytest.raises(BgcliError, match=r"needs [0-9.]+ GiB for 16000x16000 colour.*GiB free"):
        bgcli.create("gsoc", n_samples=1023).prepare((16000, 16000, 3))


def test_one_frame_given_as_a_batch_is_noticed():
    with pytest.raises(UsageError, match="give one frame to apply"):
        bgcli.create().apply_batch(scenes.backdrop())


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs/parameters.md"
    assert page.read_text() == reference_page() + "\n", "run: bgcli algos --markdown"


def test_apply_takes_opencvs_name_for_the_rate():
    model, frame = bgcli.create("mog2"), scenes.backdrop()
    model.apply(frame, learningRate=-1)
    model.apply(frame, learningRate=0)
    assert model.frames_learnt == 1
    with pytest.raises(UsageError, match="only one"):
        model.apply(frame, 0.1, learningRate=0.2)
