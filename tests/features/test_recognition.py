import csv
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import bgcli
from bgcli import BgcliError
from bgcli.detection.boosting import boost
from bgcli.detection.detector import Detector
from bgcli.detection.overlaps import merge, shared_area
from bgcli.detection.recogniser import Ensemble, Recogniser
from bgcli.detection.training_set import TrainingParameters
from bgcli.detection.windows import Layout, draw_triples
from bgcli.devices import get_device
from bgcli.features import haar_features, load_classifier, load_detector
from bgcli.kernels.haar.boosted_boxes import Features
from bgcli.media import Outputs, VideoInfo, VideoWriter, read_image
from samples.draw_classes import CARTS, clutter, street, with_cart
from tests.features.made_up import random_recogniser

SCENE = street()
CPU = get_device("cpu")


def test_features_of_an_odd_window_equal_direct_sums():
    random = np.random.default_rng(0)
    patch, layout = random.integers(0, 256, (9, 17), "u1"), Layout(17, 9, 1, gradients=True)
    features = draw_triples(layout, 200, random)
    padded = np.pad(patch.astype(float), 1, "edge")
    planes = [patch, None]
    for step in (0, 1), (1, 1), (1, 0), (1, -1):
        change = np.roll(padded, step, (0, 1)) - np.roll(padded, np.negative(step), (0, 1))
        planes.append(np.floor(16 * np.sqrt(abs(change)))[1:-1, 1:-1])
    sums = [[planes[n][y:b, x:r].sum() for n, y, x, b, r in boxes] for boxes in features.boxes]
    gains = (patch.var() + 1) ** np.where(features.boxes[:, 0, 0] == 0, -0.5, -0.25)
    expected = (sums * features.weights).sum(axis=1) * gains
    np.testing.assert_allclose(layout.measure(CPU, patch[None], features)[0], expected, rtol=1e-4)


@pytest.mark.parametrize("given", [{}, {"boosting": "adaboost", "depth": 1}])
def test_our_kernels_score_as_the_boosting_library_does(given):
    pytest.importorskip("lightgbm")
    random, layout = np.random.default_rng(1), Layout(12, 8, 1, gradients=True)
    patches, positive = random.integers(0, 200, (600, 8, 12), "u1"), np.arange(600) < 250
    patches[positive, 2:6, 3:9] += 30
    pool = draw_triples(layout, 100, random)
    values = layout.measure(CPU, patches, pool)
    boosted = boost(
        values, positive, TrainingParameters.resolve({"trees": 30, **given}), 1, lambda: None
    )
    ensemble = Ensemble(Features(*(each[boosted.tested] for each in pool)), boosted.trees)
    scores = Recogniser(CPU, ["a", "b"], layout, ensemble, ensemble).scores(patches)
    np.testing.assert_allclose(scores, boosted.running_scores(values)[:, -1], atol=1e-4)
    assert ((scores > 0) == positive).mean() > 0.8


def test_adaboost_gives_each_stump_the_weight_of_its_error():
    pytest.importorskip("lightgbm")
    random = np.random.default_rng(2)
    labels = np.tile([1, -1], 200)
    values = (random.normal(0, 2, (400, 5)) + labels[:, None]).astype("f4")
    settings = TrainingParameters.resolve(
        {"boosting": "adaboost", "depth": 1, "feature_share": 1, "trees": 8}
    )
    scores = boost(values, labels > 0, settings, 1, lambda: None).running_scores(values)
    weights = np.ones(400)
    for vote in np.diff(scores, prepend=0).T:
        error = weights[vote * labels < 0].sum() / weights.sum()
        np.testing.assert_allclose(abs(vote), np.log((1 - error) / error) / 2)
        weights *= np.exp(-vote * labels)


def test_the_default_and_the_papers_preset_recognise_carts(command, carts, tmp_path):
    paper = tmp_path / "paper.npz"
    preset = "--config", "luo", "--set", "pool=300", "--set", "trees=60"
    command("haar", "train", carts / "train", "--positive", "cart", "--out", paper, *preset)
    for model in carts / "model.npz", paper:
        scores = command("haar", "test", model, carts / "test", "--json")
        assert scores["accuracy"] > 0.97
        assert scores["false_alarm"] < 0.04


def test_each_cart_is_found_once_at_its_size(command, carts, tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "scene.png")
    overlay = "--overlay", tmp_path / "found.png"
    text = command("haar", "detect", carts / "model.npz", tmp_path / "scene.png", *overlay)
    rows = [[int(row[n]) for n in ("x", "y", "width")] for row in csv.DictReader(text.splitlines())]
    np.testing.assert_allclose(sorted(rows), CARTS, atol=5)
    x, y, width = rows[0]
    assert np.ptp(read_image(tmp_path / "found.png")[y, x + width // 2]) > 100
    sized = load_detector(carts / "model.npz", min_width=50, max_width=52).detect(SCENE)
    np.testing.assert_allclose(sized[:1, :3], [CARTS[2]], atol=5)


@pytest.mark.parametrize("widths", [(51, 51), (45, 52)])
def test_widths_that_leave_one_size_lose_no_carts(carts, widths):
    random = np.random.default_rng(9)
    corners = random.integers(5, 55, (100, 2))
    frames = np.stack([with_cart(clutter(random, 96, 160), x, y, 51) for x, y in corners])
    found = load_detector(carts / "model.npz", min_width=widths[0], max_width=widths[1])
    pairs = zip(found.detect(frames), corners, strict=True)
    assert sum(len(boxes) == 1 and abs(boxes[0, :2] - at).max() < 7 for boxes, at in pairs) >= 95


def test_batches_and_threads_do_not_change_detections():
    frames = np.stack([SCENE, SCENE[::-1], SCENE[:, ::-1]])
    one, many = (Detector(random_recogniser(get_device("cpu", n)), {}) for n in (1, 3))
    for frame, boxes in zip(frames, many.detect(frames), strict=True):
        assert len(boxes)
        np.testing.assert_array_equal(one.detect(frame), boxes)


def test_overlaps_merge_and_lone_windows_are_dropped():
    boxes = np.array([[0, 0, 20, 10, 1], [4, 0, 20, 10, 1], [6, 2, 5, 5, 0.5], [50, 0, 20, 10, 9]])
    assert merge(boxes, 0.4, 1).tolist() == [[50, 0, 20, 10, 9], [2, 0, 20, 10, 1]]
    assert merge(boxes, 0.4, 2).tolist() == [[2, 0, 20, 10, 1]]


def test_no_two_kept_boxes_overlap_and_each_other_box_is_covered():
    random = np.random.default_rng(6)
    sides = random.choice([10, 14, 40], (400, 1)) * [1.0, 1.0]
    boxes = np.hstack([random.uniform(-5, 300, (400, 2)), sides, random.random((400, 1))])
    kept = boxes[np.isin(boxes[:, 4], merge(boxes, 0, 1)[:, 4])]
    assert all(np.count_nonzero(shared_area(kept, box)) == 1 for box in kept)
    assert all(shared_area(kept[kept[:, 4] >= box[4]], box).any() for box in boxes)


def test_a_moving_cart_is_detected_and_labelled_in_a_video(command, carts, tmp_path):
    road = clutter(np.random.default_rng(4), 96, 160)
    frames = np.stack([road] * 30 + [with_cart(road, 10 + 9 * n, 10, 45) for n in range(10)])
    for n, frame in enumerate(frames[30:]):
        frame[60:84, 10 + 9 * n : 20 + 9 * n] = 250
    video, model = tmp_path / "in.mkv", carts / "model.npz"
    with Outputs() as outputs:
        VideoWriter(outputs, video, VideoInfo(160, 96), "mask").write(frames, np.arange(40) / 25)
    found = command("haar", "detect", model, video, "--overlay", tmp_path / "o.mp4", "--json")
    assert [box["frame"] for box in found["boxes"]] == list(range(30, 40))
    assert len(list(bgcli.frames(tmp_path / "o.mp4"))) == found["frames"] == 40
    text = command(
        "run", video, "--algo", "mog2", "--no-shadows", "--classify", model, "--objects", "-"
    )
    rows = [row for row in csv.DictReader(text.splitlines()) if row["frame"] == "30"]
    assert {int(row["y"]) < 50: row["label"] for row in rows} == {True: "cart", False: "road"}


def test_a_stored_model_needs_no_boosting_library(carts):
    script = (
        "import sys; sys.modules['lightgbm'] = None\n"
        "from bgcli.cli.app import execute\n"
        "assert execute(['haar', 'test', 'model.npz', 'test']) == 0\n"
        "assert execute(['haar', 'train', 'train', '--positive', 'cart', '--out', 'x.npz']) == 1"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=carts, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "train extra" in done.stderr


def test_features_of_a_folder_are_stacked(command, carts, tmp_path):
    folder, out = carts / "test" / "cart", tmp_path / "f.npy"
    command("haar", "features", folder, "--kind", "four", "--out", out)
    np.testing.assert_array_equal(
        np.load(out)[10], haar_features(read_image(folder / "10.png"), "four")
    )
    options = "--kind", "projection", "--projections", 9, "--window", "24X24"
    command("haar", "features", folder, *options, "--out", out)
    assert np.load(out).shape == (60, 9)


def test_bad_input_gets_one_line(command, carts, textures, tmp_path):
    model, out = carts / "model.npz", tmp_path / "x.npy"
    tiny, frame = tmp_path / "tiny.png", tmp_path / "frame.png"
    Image.new("L", (20, 20)).save(tiny)
    Image.new("L", (640, 480)).save(frame)
    train = "haar", "train", carts / "train", "--out", out, "--positive"
    for line, status, message in [
        ((*train, "carts"), 2, "did you mean cart?"),
        ((*train, "cart", "--window", "300x20"), 2, "from 4 to 256"),
        ((*train, "cart", "--set", "pool=1e9"), 2, "1,000,000,000 features"),
        ((*train, "cart", "--config", "ojala"), 2, "presets are luo"),
        (("haar", "test", textures / "model.npz", carts / "test"), 1, "is a texture model"),
        (("lbp", "classify", model, tiny), 1, "is a haar model"),
        (("haar", "test", model, textures / "test"), 2, "no subfolder cart"),
        (("haar", "detect", model, tiny), 2, "tiny.png is 20x20, smaller than the 30x18 window"),
        (("haar", "detect", model, frame, "--overlay", frame), 2, "would overwrite"),
        (("haar", "features", frame, "--out", out), 2, "features of a 640x480 window"),
        (("haar", "features", tiny, "--box", 3, "--out", out), 2, "--box has no effect"),
    ]:
        assert message in command(*line, status=status)
    assert not out.exists()


@pytest.mark.parametrize("part", ["finder_boxes", "namer_starts", "namer_children"])
def test_a_model_that_points_outside_its_arrays_is_damaged(tmp_path, part):
    random_recogniser(CPU).save(tmp_path / "m.npz")
    assert load_classifier(tmp_path / "m.npz").classes == ["thing", "other"]
    parts = dict(np.load(tmp_path / "m.npz"))
    np.savez(tmp_path / "m.npz", **{**parts, part: parts[part] + 40})
    with pytest.raises(BgcliError, match="damaged"):
        load_classifier(tmp_path / "m.npz")
