import json

import numpy as np
import pytest

from bgcli import BgcliError
from bgcli.cli.app import execute
from bgcli.jobs.scoring import Counts, mean_measures, score_masks
from bgcli.media import Outputs, VideoInfo, VideoWriter, write_image
from tests import scenes


def save_video(path, frames):
    with Outputs() as outputs:
        kind = "mask" if frames.ndim == 3 else "colour"
        writer = VideoWriter(outputs, path, VideoInfo(*frames.shape[2:0:-1]), kind)
        writer.write(frames, np.arange(len(frames)) / 25)
    return path


def save_images(folder, pattern, frames, first=1):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, first):
        write_image(folder / (pattern % number), frame)
    return folder


@pytest.fixture
def truth():
    labels = np.zeros((10, 60, 83), "u1")
    labels[5:, 20:40, 30:50] = 255
    return labels


def test_measures_of_a_hand_worked_frame():
    counts = Counts()
    truth = np.array([255, 255, 255, 255, 0, 50, 50, 0, 0, 85, 170], "u1")
    counts.add(np.array([255, 255, 255, 127, 255, 255, 127, 0, 0, 255, 255], "u1"), truth)
    assert counts.measures() == pytest.approx(
        {
            "precision": 3 / 5,
            "recall": 3 / 4,
            "f_measure": 6 / 9,
            "specificity": 3 / 5,
            "false_positive_rate": 2 / 5,
            "false_negative_rate": 1 / 4,
            "wrong_share": 3 / 9,
        }
    )


def test_categories_weigh_the_same_however_many_scenes_they_have():
    right, wrong = Counts(1, 5, 0, 0, 5), Counts(1, 0, 5, 5, 0)
    assert (
        mean_measures({"a/1": right, "a/2": right, "a/3": right, "b/1": wrong})["f_measure"] == 0.5
    )


def test_a_video_is_scored_against_a_folder(tmp_path, truth, capsys):
    masks = save_video(tmp_path / "masks.mp4", np.roll(truth, 5, axis=2))
    folder = save_images(tmp_path / "truth", "%d.PNG", truth)
    assert execute(["eval", str(masks), str(folder), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [result[key] for key in ("precision", "recall", "f_measure", "frames")] == [0.75] * 3 + [
        10
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[:7], "has 10 frames to score but .* has 7"),
        (lambda x: np.concatenate([x, x]), "has 10 frames to score but .* has 20"),
        (lambda x: x[:, :50], "83x60 but .* 83x50"),
        (lambda x: x // 255, "frame 6 of .* holds the value 1"),
    ],
)
def test_truth_that_does_not_fit_is_an_error(tmp_path, truth, spoil, message):
    masks = save_video(tmp_path / "masks.mp4", truth)
    with pytest.raises(BgcliError, match=message):
        score_masks(masks, save_video(tmp_path / "truth.mkv", spoil(truth)))


def test_files_are_paired_by_their_numbers(tmp_path, truth):
    masks = save_images(tmp_path / "masks", "bin%06d.png", truth, first=0)
    with pytest.raises(BgcliError, match=r"frame 0 of .* would meet frame 1"):
        score_masks(masks, save_images(tmp_path / "truth", "gt%06d.png", truth))


@pytest.mark.parametrize("text", ["6 9", "\ufeff6 9\r\n", "6\t9\n\n"])
def test_cdnets_layout_is_scored_within_its_temporal_range(tmp_path, truth, text, capsys):
    frames = scenes.still(10)
    frames[truth == 255] = scenes.YELLOW
    scene = tmp_path / "baseline" / "square"
    save_images(scene / "input", "in%06d.bmp", frames)
    save_images(scene / "GroundTruth", "gt%06d.png", truth[3:], first=4)
    (scene / "temporalROI.txt").write_bytes(text.encode())
    assert execute(["eval", str(tmp_path), "--algo", "gaussian,gmg", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["methods"]["gaussian"]["scenes"]["baseline/square"]["true_positives"] == 4 * 400
    assert (result["f_measure"], result["methods"]["gmg"]["f_measure"]) == (1, 0)


def test_a_data_set_of_videos_gives_a_table(tmp_path, truth, capsys):
    (tmp_path / "[red]scene").mkdir()
    save_video(tmp_path / "[red]scene/input.mp4", scenes.still(10)[:, :, :82])
    assert execute(["eval", str(tmp_path)]) == 1
    assert "has no truth" in capsys.readouterr().err
    save_video(tmp_path / "[red]scene/truth.mp4", truth[:, :, :82])
    assert execute(["eval", str(tmp_path), "--algo", "mog"]) == 0
    assert ["[red]scene", "0.000"] in [
        line.split() for line in capsys.readouterr().out.splitlines()
    ]
