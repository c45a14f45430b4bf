import numpy as np
import pytest

import bgcli
from bgcli.media import read_image
from tests.footage import clip, decode, rows


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Everything from one decode. In the last frame the square covers [30:50, 18:38]."""
    folder = tmp_path_factory.mktemp("pictures")
    names = {"out": "m.mp4", "overlay": "o/%d.png", "cutout": "c/%d.png", "background": "b.png"}
    outputs = {option: folder / name for option, name in names.items()}
    bgcli.run(clip("short.mp4"), algo="mog2", learning_rate=0, **outputs)
    return folder, decode(clip("short.mp4"), "bgr24")[1], decode(folder / "m.mp4")[1][-1]


def test_the_overlay_tints_only_what_moves(made):
    folder, frames, mask = made
    overlay = read_image(folder / "o/25.png")
    assert np.array_equal(overlay[mask == 0], frames[-1][mask == 0]) and (mask == 255).sum() > 350
    assert np.array_equal(overlay[mask == 255], (frames[-1][mask == 255] + [40, 40, 255]) // 2)


def test_the_cutout_is_transparent_and_hides_the_rest(made):
    folder, frames, mask = made
    cutout = read_image(folder / "c/25.png", "bgra")
    assert not cutout[mask != 255].any() and (cutout[mask == 255, 3] == 255).all()
    assert np.array_equal(cutout[mask == 255, :3], frames[-1][mask == 255])


def test_the_background_is_the_empty_scene(made):
    folder, frames, _ = made
    assert np.array_equal(read_image(folder / "b.png"), frames[0])


@pytest.mark.parametrize("grey", [False, True])
def test_videos_without_transparency(tmp_path, grey):
    outputs = {"cutout": tmp_path / "c.mp4", "background": tmp_path / "b.mp4"}
    bgcli.run(
        clip("short.mp4"), algo="mog2", grey=grey, learning_rate=0, detect_shadows=False, **outputs
    )
    cutout, background = decode(tmp_path / "c.mp4")[1], decode(tmp_path / "b.mp4")[1]
    assert cutout[-1, 60:].max() < 5 and cutout[-1, 35:45, 18:38].max() > 100
    assert len(background) == 25 and np.abs(background[-1].astype(int) - background[0]).max() < 20


@pytest.mark.parametrize(
    ("draw", "place"), [("boxes", (30, 25)), ("tracks", (40, 10)), ("time", (119, 1))]
)
def test_what_is_drawn_on_request(tmp_path, made, draw, place):
    bgcli.run(
        clip("short.mp4"), algo="mog2", learning_rate=0, overlay=tmp_path / "%d.png", draw=draw
    )
    changed = (read_image(tmp_path / "25.png") != made[1][-1]).any(axis=2)
    assert changed[place] and not changed[35, 30] and changed.mean() < 0.1


def test_the_timeline_shows_motion_where_it_was(tmp_path):
    bgcli.run(clip("box.mp4"), algo="mog2", activity=tmp_path / "a.png")
    chart = read_image(tmp_path / "a.png").astype(int)
    columns = np.flatnonzero((chart[..., 0] - chart[..., 2] > 100).any(axis=0))
    assert (columns[[0, -1]] - 70) / 1090 * 8 == pytest.approx([5.04, 8], abs=0.05)


def test_objects_get_the_classifiers_labels(tmp_path, monkeypatch):
    class ByWidth:
        def label(self, frame, boxes):
            return ["=whole" if width == 20 else "part" for width in boxes[:, 2]]

    monkeypatch.setattr("bgcli.features.load_classifier", lambda *_, **__: ByWidth())
    outputs = {"objects": tmp_path / "o.csv", "overlay": tmp_path / "o.mp4", "draw": "boxes"}
    bgcli.run(clip("short.mp4"), algo="mog2", learning_rate=0, classify="model.npz", **outputs)
    labels = [row["label"] for row in rows(tmp_path / "o.csv")]
    assert (labels[0], labels[-1]) == ("part", "'=whole")


def test_an_overlay_from_planes_looks_like_one_from_frames(tmp_path):
    options = {"working_size": 70, "draw": "mask,boxes,tracks,time", "start": 4.8, "end": 6.4}
    for name in "o.mp4", "frames/":
        bgcli.run(clip("box.mp4"), overlay=f"{tmp_path}/{name}", **options)
    painted = decode(tmp_path / "o.mp4", "bgr24")[1][-1].astype(int)
    expected = read_image(max(tmp_path.glob("frames/*.png"))).astype(int)
    changed = np.abs(expected - decode(clip("box.mp4"), "bgr24")[1][159]).max(axis=2) > 40
    assert changed.sum() > 400
    assert np.median(np.abs(painted - expected)[changed]) < 15
