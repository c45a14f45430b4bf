import copy
import json
import math
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli import BgcliError
from bgcli.models import METHODS
from tests import scenes


@pytest.fixture
def path(tmp_path):
    model = bgcli.create("mog2", device="cpu", history=77)
    model.apply_batch(scenes.busy(5))
    model.save(tmp_path / "saved")
    return tmp_path / "saved"


def rewrite(path, arrays=(), **details):
    members = dict(np.load(path)) | dict(arrays)
    header = json.loads(members["bgcli"].tobytes()) | details
    members["bgcli"] = np.frombuffer(json.dumps(header).encode(), "u1")
    with path.open("wb") as file:
        np.savez(file, **members)


def refused(path, message, **options):
    with pytest.raises(BgcliError, match=message) as caught:
        bgcli.load(path, device="cpu", **options)
    assert "\n" not in str(caught.value)


def test_the_name_is_kept_and_nothing_else_is_left(path):
    assert [each.name for each in path.parent.iterdir()] == ["saved"]
    assert bgcli.load(path, algo="MOG2", history="77").parameters.history == 77


def test_a_file_cut_anywhere_says_so(path):
    whole = path.read_bytes()
    for length in 0, 3, 100, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:length])
        refused(path, "cut short")


def test_changed_bytes_never_load_as_another_model(path):
    whole, random = path.read_bytes(), np.random.default_rng(0)
    expected = bgcli.load(path).state_arrays()
    for place in [*random.integers(0, 900, 150), *random.integers(-300, 0, 100), len(whole) // 2]:
        changed = bytearray(whole)
        changed[place] ^= 1 << random.integers(8)
        path.write_bytes(changed)
        try:
            loaded = bgcli.load(path, device="cpu")
        except BgcliError:
            continue
        np.testing.assert_equal(loaded.state_arrays(), expected)


def test_other_files_are_not_models(tmp_path):
    (tmp_path / "notes.txt").write_text("hello there")
    np.savez(tmp_path / "other.npz", a=np.arange(3))
    refused(tmp_path / "notes.txt", "not a bgcli model")
    refused(tmp_path / "other.npz", "not a bgcli model")
    refused(tmp_path / "missing.npz", "No such file")


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, format=3)
    refused(path, "format 3.*upgrade")


def test_another_method_or_parameter_or_size_is_refused(path):
    refused(path, "holds a mog2 model, not knn", algo="knn")
    refused(path, "history=77, not 5", history=5)
    with pytest.raises(BgcliError, match="20x10 colour, but the model is 71x37 colour"):
        bgcli.load(path).apply(np.zeros((10, 20, 3), "u1"))


def test_shapes_are_checked_before_memory_is_taken(path):
    rewrite(path, shape=[16000, 16000, 3])
    refused(path, r"modes is float32 \(2627, 5, 5\), not")


def test_a_pickle_is_never_opened(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    rewrite(path, {"modes": np.array([Trap()])})
    assert b"sprung" in zipfile.ZipFile(path).read("modes.npy")
    refused(path, "modes is object")
    assert not (tmp_path / "sprung").exists()


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    before, model = path.read_bytes(), bgcli.load(path)
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(BgcliError, match="No space left"):
        model.save(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [before]


@pytest.mark.parametrize("algo", METHODS)
def test_a_model_of_format_one_opens_whole(algo):
    """Each saw 20 frames of one 12x12 backdrop. Never save these files again."""
    path = Path(__file__).with_name("format-1") / f"{algo}.npz"
    model = bgcli.load(path, device="cpu")
    assert (model.name, model.seed, model.frames_learnt) == (algo, 1, 20)
    renamed = {"shades": "shadows"}
    for name, old in np.load(path).items():
        if name != "bgcli":
            new = model.state_arrays()[renamed.get(name, name)]
            np.testing.assert_array_equal(new[tuple(map(slice, old.shape))], old)
    picture = scenes.backdrop(12, 12)
    assert not model.apply(picture).any()
    picture[:, :5] = scenes.YELLOW
    assert model.apply(picture)[:, :3].all()


@pytest.mark.parametrize("algo", METHODS)
def test_a_pickled_or_copied_model_goes_on_alike(algo):
    frames = scenes.still(12)
    frames[6:, 30:50, 30:50] = scenes.YELLOW
    model = bgcli.create(algo, seed=3, shadows=False, clean_up=bgcli.CleanUp(median=3))
    model.apply_batch(frames[:4])
    twins = pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    expected = model.apply_batch(frames[4:])
    for twin in twins:
        assert np.array_equal(twin.apply_batch(frames[4:]), expected)
        assert np.array_equal(twin.background(), model.background())
        assert (twin.parameters, twin.clean_up) == (model.parameters, model.clean_up)


@pytest.mark.parametrize("key", ["frames_learnt", "seed", "shape", "format"])
def test_infinity_in_a_header_is_refused_in_one_line(tmp_path, key):
    model = bgcli.create("gaussian")
    model.apply(scenes.backdrop())
    model.save(tmp_path / "m.npz")
    members = dict(np.load(tmp_path / "m.npz"))
    header = json.loads(members["bgcli"].tobytes())
    header[key] = [math.inf, 4, 3] if key == "shape" else math.inf
    members["bgcli"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(tmp_path / "m.npz", **members)
    with pytest.raises(bgcli.BgcliError, match=r"m\.npz"):
        bgcli.load(tmp_path / "m.npz")
