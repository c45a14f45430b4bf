"""A person segmenter beside the plate: first a made-up one, then the real one on real people."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import bgcli
from benchmarks.matting_people import relative_error, swaying, with_plate
from benchmarks.matting_scenes import film, read_person, shifted
from bgcli import BgcliError, UsageError, matte
from bgcli.media import read_image
from tests.matting.networks import MAGENTA, save_segmenter

BODY = np.s_[130:, 205:275]


def oval(centre, axes, colour):
    """Premultiplied BGR and alpha."""
    cover = cv2.ellipse(np.zeros((270, 480), "u1"), centre, axes, 0, 0, 360, 255, -1, cv2.LINE_AA)
    return cover[..., None] / np.float32(255) * np.float32([*colour, 1])


@pytest.fixture(scope="module")
def person():
    return oval((240, 230), (70, 170), MAGENTA)


def error(result, clip):
    return relative_error(result.alphas.reshape(clip.alphas.shape) / 255, clip.alphas)


@pytest.mark.parametrize("count", [1, 6])
def test_a_photograph_or_a_still_person_needs_no_plate(person, room, count):
    clip = film(person, room, np.zeros(count))
    result = matte(clip.frames)
    assert error(result, clip) < 0.02
    assert not result.warnings
    assert result.plate[BODY][..., 1].min() > 40, "the person is in the plate"


@pytest.mark.parametrize("shape", [(1, 96, 96, 3), ("n", 3, "h", "w"), (1, 3, 72, 128)])
def test_names_and_shapes_come_from_the_file(person, room, tmp_path, shape):
    clip = film(person, room, [0.2])
    assert error(matte(clip.frames, model=save_segmenter(tmp_path / "s.onnx", shape)), clip) < 0.03


def test_scores_that_are_no_mask_are_refused(room, tmp_path):
    with pytest.raises(BgcliError, match="not one mask from 0 to 1"):
        matte(room, model=save_segmenter(tmp_path / "s.onnx", last="Identity"))


def test_a_moving_camera_needs_no_plate_and_the_blur_has_no_halo(person, room):
    views = [shifted(room, 12 * n, 2 * n, cv2.BORDER_WRAP) for n in range(10)]
    clips = [film(person, view, [0]) for view in views]
    frames = np.concatenate([clip.frames for clip in clips])
    result = matte(frames, replace="blur")
    assert relative_error(result.alphas / 255, np.stack([clips[0].alphas[0]] * 10)) < 0.02
    assert (result.plate, result.guessed, result.warnings) == (None, 1, [])
    beside = result.pictures[-1, 150:, 318:330].astype(int)
    assert (beside[..., 2] - beside[..., 1]).max() < 60
    assert np.abs(result.pictures[-1, :, :120] - views[-1][:, :120].astype(int)).mean() < 25


def test_a_stream_needs_no_plate(person, room, segmenter, tmp_path):
    clip = film(person, room, np.linspace(-0.1, 0.1, 4))
    stream = b"".join(cv2.imencode(".ppm", frame)[1].tobytes() for frame in clip.frames)
    line = ["matte", "-", "--model", segmenter, "--alpha", tmp_path / "a.mkv"]
    subprocess.run([sys.executable, "-m", "bgcli", *line], input=stream, check=True)
    alphas = np.stack([frame for _, frame in bgcli.frames(tmp_path / "a.mkv", grey=True)])
    assert relative_error(alphas / 255, clip.alphas) < 0.02


def test_clothes_that_match_the_wall_get_no_hole(person):
    wall = np.full((270, 480, 3), 200, np.uint8)
    striped = person.copy()
    striped[150:, 232:248, :3] = 200
    clip = film(striped, wall, [0])
    assert matte(clip.frames[0], plate=clip.plate).alphas[BODY].min() == 255
    assert matte(clip.frames[0], plate=clip.plate, model="none").alphas[BODY].min() == 0


@pytest.mark.parametrize("has_plate", [True, False])
def test_a_pet_is_kept_but_not_a_poster_or_a_screen(person, room, has_plate):
    scene = room.copy()
    scene[20:70, 20:60] = MAGENTA
    scene[90:170, 300:400], scene[95:165, 305:395] = 20, 230
    frames, pets = [], []
    for n in range(8):
        scene[95:165, 305:395] = (230, 230, 230) if n < 6 else (160, 110, 90)
        pets.append(oval((30 + 16 * n, 235), (20, 16), (20, 60, 240)))
        frames.append(film(person + pets[-1], scene, [0]).frames[0])
    scene[95:165, 305:395] = 230
    alphas = matte(np.stack(frames), plate=scene if has_plate else None).alphas
    assert alphas[np.stack(pets)[..., 3] == 1].mean() > 250
    assert alphas[:, *BODY].min() == 255
    assert not alphas[:, :80, :80].any()
    assert not alphas[:, :, 325:].any()


def test_with_nobody_in_view_the_network_changes_nothing(walk):
    for plate in walk.plate, None:
        with_it, without = (matte(walk.frames, plate=plate, model=each) for each in (None, "None"))
        np.testing.assert_array_equal(with_it.pictures, without.pictures)


def test_a_wrong_plate_is_named_and_the_person_is_kept(person, room):
    clip = film(person, room, [0, 0.1])
    result = matte(clip.frames, plate=255 - room[::-1])
    assert error(result, clip) < 0.02
    assert "only people were kept" in result.warnings[0]


def test_a_plate_is_not_invented_for_those_who_ask_for_one(person, room, tmp_path):
    views = [shifted(room, 30 * n, 5 * n, cv2.BORDER_WRAP) for n in range(10)]
    frames = np.concatenate([film(person, view, [0]).frames for view in views])
    with pytest.raises(BgcliError, match="camera moves"):
        matte(frames, background=tmp_path / "plate.png")
    with pytest.raises(UsageError, match="one picture with nobody in it"):
        matte(room)


@pytest.mark.parametrize("seed", range(4))
def test_people_anywhere_in_frames_of_any_size_are_found(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(60, 400, 2).tolist()
    frame, truth = np.full((height, width, 3), 130, "u1"), np.zeros((height, width), "u1")
    for column in random.permutation(6)[: random.integers(1, 7)]:
        top = random.integers(height // 2)
        truth[top : top + height // 2, column * width // 6 : (column + 1) * width // 6] = 1
    frame[truth > 0] = MAGENTA
    alphas = matte(frame).alphas
    assert alphas[cv2.erode(truth, np.ones((7, 7))) > 0].min() == 255
    assert (alphas > 127).sum() < 1.3 * truth.sum()


def test_results_do_not_depend_on_batch_or_threads(data):
    frames = read(data / "portraits" / "sitting.mp4", step=12)
    model = data / "portraits" / "person.onnx"
    one, other = (matte(frames, model=model, batch=n, threads=n).pictures for n in (1, 3))
    np.testing.assert_array_equal(one, other)


def read(path, **options):
    return np.stack([frame for _, frame in bgcli.frames(path, **options)])


# Model-labelled: a box that lies on the person in every frame, and the columns that they reach.
@pytest.mark.parametrize(
    ("name", "inside", "reach"),
    [
        ("portraits/asl_bird.mkv", np.s_[170:470, 270:350], (150, 640)),
        ("portraits/asl_milk.mkv", np.s_[170:470, 270:350], (150, 470)),
        ("portraits/asl_no.mkv", np.s_[200:440, 270:320], (90, 490)),
        ("portraits/sitting.mp4", np.s_[200:, 170:330], (120, 380)),
        ("videos/webcam_asl_book.mkv", np.s_[130:440, 295:325], (170, 450)),
    ],
)
def test_real_webcam_clips_give_the_whole_person_and_no_room(data, name, inside, reach):
    result = matte(read(data / name, step=5), model=data / "portraits" / "person.onnx")
    assert result.alphas[:, *inside].min() > 250
    assert not result.alphas[..., : reach[0]].any()
    assert not result.alphas[..., reach[1] :].any()
    assert not result.warnings


@pytest.mark.parametrize("name", ["person00011", "person00026"])
def test_real_people_meet_the_targets(data, name):
    subject = read_person(data / "matting", name, 960, 540)
    scenery = cv2.resize(read_image(data / "matting" / "scenery.jpg"), (960, 540))
    model = data / "portraits" / "person.onnx"
    assert swaying(subject, scenery, model)["bgcli"] < 0.09
    found = with_plate(subject, scenery, model)
    assert found["bgcli"] < 0.6 * found["best key"]
