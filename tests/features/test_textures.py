import csv
import shutil

import numpy as np
import pytest
from PIL import Image

import bgcli
from bgcli import BgcliError, UsageError
from bgcli.features import lbp_histogram, load_classifier
from bgcli.media import Outputs, VideoInfo, VideoWriter, read_image
from samples.draw_classes import save_classes, texture

RANDOM = np.random.default_rng(7)
FRAMES = np.stack([texture(kind, RANDOM) for kind in ("stripes", "grain", "checks")])


def test_textures_are_told_apart_at_any_angle(command, textures, tmp_path):
    command("lbp", "train", textures / "train", "--config", "ojala", "--out", tmp_path / "o.npz")
    for model in textures / "model.npz", tmp_path / "o.npz":
        assert command("lbp", "test", model, textures / "test", "--json")["accuracy"] == 1


def test_confusions_come_worst_first(command, textures, tmp_path):
    classes = {"Checks": FRAMES[[0, 2]], "stripes": FRAMES[[1, 1]]}
    scores = command(
        "lbp", "test", textures / "model.npz", save_classes(tmp_path, classes), "--json"
    )
    assert scores["accuracy"] == 0.25
    assert [list(each.values()) for each in scores["confusions"]] == [
        ["stripes", "grain", 2],
        ["checks", "stripes", 1],
    ]


def test_images_as_people_save_them_give_the_same_results(command, textures, tmp_path):
    image, folder = texture("checks", RANDOM, (40, 56)), tmp_path / "in"
    (folder / "deeper").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(image).save(folder / "a.png")
    Image.fromarray(image).convert("RGB").save(folder / "b.BMP")
    Image.fromarray(image.astype("u2") * 256).save(folder / "c.TIF")
    Image.fromarray(np.rot90(image)).save(folder / "d.png", exif=turned)
    Image.fromarray(FRAMES[0]).save(folder / "deeper" / "e.png")
    for stray in ".DS_Store", "._a.png", "notes.txt":
        (folder / stray).write_text("stray")
    command("lbp", "hist", folder, "--method", "u2", "--out", tmp_path / "h.npy")
    expected = [lbp_histogram(each, method="u2") for each in (*[image] * 4, FRAMES[0])]
    np.testing.assert_array_equal(np.load(tmp_path / "h.npy"), expected)
    rows = csv.DictReader(command("lbp", "classify", textures / "model.npz", folder).splitlines())
    assert [row["label"] for row in rows] == [*["checks"] * 4, "stripes"]
    command("lbp", "map", folder, "--method", "basic", "--out", f"{tmp_path}/maps/")
    codes = bgcli.lbp(FRAMES[0], method="basic")
    np.testing.assert_array_equal(read_image(tmp_path / "maps" / "deeper-e.png", "grey"), codes)
    assert "differ in size" in command("lbp", "map", folder, "--out", tmp_path / "m.npy", status=1)
    assert not (tmp_path / "m.npy").exists()


def test_a_video_gives_exact_codes_a_film_and_a_table(command, tmp_path):
    video = tmp_path / "in.mkv"
    with Outputs() as outputs:
        VideoWriter(outputs, video, VideoInfo(48, 48), "mask").write(FRAMES, np.arange(3) / 25)
    command("lbp", "map", video, "--points", 16, "--radius", 2, "--out", tmp_path / "c.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), bgcli.lbp(FRAMES, 16, 2))
    assert command("lbp", "map", video, "--out", tmp_path / "c.mp4", "--json")["frames"] == 3
    assert len(list(bgcli.frames(tmp_path / "c.mp4"))) == 3
    last = command("lbp", "hist", video, "--out", "-").splitlines()[-1].split(",")
    assert last[1:] == ["2", "0.08", *map(str, lbp_histogram(FRAMES[2]))]


def test_boxes_are_labelled_however_small_or_far_out(textures):
    model, frame = load_classifier(textures / "model.npz"), np.hstack(FRAMES)
    boxes = np.array([[96, 0, 48, 48], [-9, -9, 50, 70], [50, 2, 40, 40], [143, 47, 1, 1]])
    labels = model.label(np.dstack([frame] * 3), boxes)
    assert labels[:3] == ["checks", "stripes", "grain"]
    assert labels == model.label(frame, boxes)
    assert model.label(frame, np.empty((0, 4))) == []
    with pytest.raises(UsageError, match="cover part of the 144x48 frame"):
        model.label(frame, [[144, 0, 5, 5]])


def test_bad_folders_get_one_line_and_leave_no_model(command, textures, tmp_path):
    folder, out = tmp_path / "classes", tmp_path / "model.npz"

    def complaint(status):
        return command("lbp", "train", folder, "--out", out, status=status)

    assert "is not a folder" in complaint(1)
    shutil.copytree(textures / "train" / "grain", folder / "grain")
    assert "only the class grain" in complaint(2)
    (folder / "moss").mkdir()
    assert "moss holds no images" in complaint(2)
    (folder / "moss" / "torn.png").write_bytes((folder / "grain" / "0.png").read_bytes()[:200])
    assert "torn.png" in complaint(1)
    Image.new("L", (9, 30)).save(folder / "moss" / "torn.png")
    assert "torn.png is 9x30, smaller than the 17x17 operator" in complaint(2)
    assert not out.exists()
    assert "no class moss" in command("lbp", "test", textures / "model.npz", folder, status=2)


def test_a_model_whose_parts_disagree_is_damaged(textures, tmp_path):
    parts = dict(np.load(textures / "model.npz"))
    np.savez(tmp_path / "bad.npz", **{**parts, "members": parts["members"] + 1})
    with pytest.raises(BgcliError, match="damaged"):
        load_classifier(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("options", "low", "high"), [([], 0.975, 1), (["--config", "ojala"], 0.882, 0.902)]
)
def test_accuracy_on_outex(command, unpacked, options, low, high):
    root = unpacked("textures.zip")
    command("lbp", "train", root / "train", "--out", root / "m.npz", *options)
    assert (
        low <= command("lbp", "test", root / "m.npz", root / "test", "--json")["accuracy"] <= high
    )
