"""What every method promises."""

import io

import numpy as np
import pytest

import bgcli
from bgcli import UsageError
from bgcli.models import METHODS
from tests import scenes
from tests.conftest import open_device
from tests.scenes import YELLOW, apply_each

pytestmark = pytest.mark.parametrize("algo", METHODS)

SQUARE = np.s_[20:40, 30:50]
QUICK = {"gmg": {"initialization_frames": 10}, "gsoc": {"hits_threshold": 4}}


def new(algo, **options):
    """A model that does all that it can do within a few dozen frames."""
    return bgcli.create(algo, **{"device": "cpu", **QUICK.get(algo, {}), **options})


def assert_same_state(model, other):
    ours, theirs = model.state_arrays(), other.state_arrays()
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)


@pytest.mark.parametrize("grey", [False, True])
def test_batch_size_and_threads_change_nothing(algo, grey):
    frames = scenes.busy(60, 90, 131, grey=grey)
    single, batched = new(algo, threads=1), new(algo, threads=4)
    expected = apply_each(single, frames)
    cuts = np.sort(np.random.default_rng(1).integers(0, 60, 7))
    masks = np.concatenate([batched.apply_batch(part) for part in np.split(frames, cuts)])
    np.testing.assert_array_equal(masks, expected)
    assert_same_state(batched, single)
    assert masks.dtype == np.uint8
    assert {0, 255} <= set(np.unique(masks)) <= {0, 255, 127 * single.marks_shadows()}
    assert single.background().shape == frames.shape[1:]


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 5), (33, 65)])
def test_any_size_works_alike_on_both_devices(algo, shape):
    frames = np.random.default_rng(0).integers(0, 256, (20, *shape, 3), "u1")
    on_card = new(algo, device=open_device("host-card")).apply_batch(frames)
    np.testing.assert_array_equal(new(algo).apply_batch(frames), on_card)


def test_a_still_scene_is_never_motion(algo):
    model = bgcli.create(algo, device="cpu")
    frames = scenes.still(200)
    frames[:, :9, :9], frames[:, -9:, -9:] = 0, 255
    assert not model.apply_batch(frames).any()
    # GSOC's samples spread to their neighbours, which blurs its picture a little.
    assert np.abs(model.background() - frames[0].astype(int)).mean() < (
        6 if algo == "gsoc" else 0.1
    )


def test_a_ghost_from_the_first_frames_clears(algo):
    frames = scenes.still(200, scenes.backdrop(120, 160))
    frames[:25, *SQUARE] = YELLOW
    masks = bgcli.create(algo, device="cpu").apply_batch(frames)
    assert not (masks[-1] == 255).any()


def test_rate_zero_freezes(algo):
    frames = scenes.with_noise(scenes.still(200))
    frames[50:, *SQUARE] = YELLOW
    model, untouched = (bgcli.create(algo, device="cpu") for _ in range(2))
    for each in model, untouched:
        each.apply_batch(frames[:45])
    last = model.apply_batch(frames[45:], learning_rate=0)[-1] == 255
    assert last[SQUARE].mean() > 0.75
    assert last.sum() - last[SQUARE].sum() < 60
    assert_same_state(model, untouched)


def test_a_model_frozen_from_the_start_keeps_its_first_frame(algo):
    for learnt in 0, 1:
        frames = scenes.still(30)
        frames[5:, *SQUARE] = YELLOW
        model = bgcli.create(algo, device="cpu")
        model.apply_batch(frames[:learnt])
        masks = model.apply_batch(frames[learnt:], 0) == 255
        assert masks[-1][SQUARE].mean() > 0.75
        assert not masks[:4].any()


def test_a_rate_is_never_ignored(algo):
    frames = scenes.busy(90)
    slow, fast = (new(algo) for _ in range(2))
    slow.apply_batch(frames, 0.02)
    fast.apply_batch(frames, 0.5)
    with pytest.raises(AssertionError):
        assert_same_state(slow, fast)


@pytest.mark.parametrize("rate", [0, None])
def test_a_plate_needs_no_warm_up(algo, rate):
    frames = scenes.with_noise(scenes.still(2), 1.5)
    frames[:, *SQUARE] = YELLOW
    model = bgcli.create(algo, device="cpu")
    model.apply_batch(scenes.still(3, scenes.backdrop(seed=9)))
    model.start_from(scenes.backdrop())
    first = model.apply_batch(frames, rate)[0] == 255
    assert first[SQUARE].mean() > 0.75
    assert first.sum() - first[SQUARE].sum() < 60


def test_shadows_are_marked_only_by_methods_that_say_so(algo):
    frames = scenes.still(197)
    frames[195:, *SQUARE] = frames[195:, *SQUARE] * 0.7
    marked, hidden = (new(algo, shadows=each).apply_batch(frames)[-1] for each in (True, False))
    if METHODS[algo].marks_shadows():
        assert (marked[SQUARE] == 127).mean() > 0.9
    else:
        assert 127 not in marked
    np.testing.assert_array_equal(hidden, np.where(marked == 127, 0, marked))


@pytest.mark.parametrize("cut", [0, 1, 8, 13, 37])
@pytest.mark.parametrize("devices", [("cpu", "host-card"), ("host-card", "cpu")])
def test_save_and_load_equal_an_unbroken_run(algo, cut, devices):
    frames, file = scenes.busy(), io.BytesIO()
    unbroken, before = new(algo, seed=3), new(algo, seed=3, device=open_device(devices[0]))
    expected = unbroken.apply_batch(frames)
    before.apply_batch(frames[:cut])
    before.save(file)
    after = bgcli.load(file, device=open_device(devices[1]))
    np.testing.assert_array_equal(after.apply_batch(frames[cut:]), expected[cut:])
    assert_same_state(after, unbroken)


def test_reset_equals_a_new_model(algo):
    used = new(algo)
    used.apply_batch(scenes.busy(seed=4))
    used.reset()
    np.testing.assert_array_equal(
        used.apply_batch(scenes.busy()), new(algo).apply_batch(scenes.busy())
    )


def test_state_stays_equal_across_devices_while_values_decay(algo):
    frames = np.zeros((2000, 6, 11, 3), "u1")
    frames[:20] = np.random.default_rng(0).integers(0, 12, (20, 6, 11, 3))
    frames[10:20, :3] = 200
    models = [new(algo, device=open_device(kind)) for kind in ("cpu", "host-card")]
    for model in models:
        model.apply_batch(frames, 0.3)
    assert_same_state(*models)
    for array in models[0].state_arrays().values():
        assert not ((array != 0) & (np.abs(array) < np.finfo("f4").tiny)).any()


@pytest.mark.parametrize("learnt", [63_990, 2**16 - 10, 2**32 - 10])
def test_counters_outlast_long_runs(algo, learnt):
    frames = scenes.with_noise(scenes.still(40), 1)
    frames[-1][SQUARE] = YELLOW
    model = new(algo)
    model.apply_batch(scenes.with_noise(scenes.still(60), 1, seed=1))
    model.frames_learnt = learnt
    masks = model.apply_batch(frames) == 255
    assert masks[:-1].mean() < 0.002
    assert masks[-1][SQUARE].mean() > 0.7


def test_views_and_read_only_frames_are_fine(algo):
    frames = scenes.busy()[::-1, ::2, :, ::-1]
    frames.flags.writeable = False
    np.testing.assert_array_equal(
        new(algo).apply_batch(frames), new(algo).apply_batch(frames.copy())
    )


def test_card_arrays_stay_on_the_card(algo, device):
    frames = scenes.busy(20)
    masks = new(algo, device=device).apply_batch(device.upload(frames))
    assert isinstance(masks, device.xp.ndarray)
    np.testing.assert_array_equal(device.download(masks), new(algo).apply_batch(frames))


def test_another_frame_is_an_error_and_harms_nothing(algo):
    frames, model = scenes.busy(), new(algo)
    model.apply_batch(frames[:20])
    wrong = {
        "30x37 colour, but the model is 71x37 colour": frames[0, :, :30],
        "71x37 grey, but": frames[0, ..., 0],
        "uint8, got float32": frames[0].astype("f4"),
        "got NoneType": None,
        r"got shape \(37, 71, 2\)": frames[0, ..., :2],
    }
    for message, frame in wrong.items():
        with pytest.raises(UsageError, match=message):
            model.apply(frame)
    for rate in -0.5, 1.5, float("nan"), "fast":
        with pytest.raises(UsageError, match="learning_rate"):
            model.apply(frames[0], rate)
    np.testing.assert_array_equal(
        model.apply_batch(frames[20:]), new(algo).apply_batch(frames)[20:]
    )


def test_any_allowed_parameters_work_or_are_refused_together(algo):
    """Seeded draws from the ends and the middle of each declared range."""
    random, frames, worked = np.random.default_rng(2), scenes.busy(24, 20, 40), 0
    counts = {"n_samples", "n_mixtures", "max_features"}  # each value is compiled anew
    for _ in range(25):
        chosen = {
            each.name: random.random() < 0.5
            if isinstance(each.default, bool)
            else random.choice([each.low, each.default, each.default, min(each.high, 1e9)])
            for each in METHODS[algo].parameter_class.declared.values()
            if each.name not in counts
        }
        try:
            models = [
                new(algo, device=open_device(kind), **chosen) for kind in ("cpu", "host-card")
            ]
        except UsageError:
            continue
        np.testing.assert_array_equal(*(model.apply_batch(frames) for model in models), str(chosen))
        assert all(np.isfinite(array).all() for array in models[0].state_arrays().values()), chosen
        worked += 1
    assert worked >= 5
