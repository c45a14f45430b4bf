"""What `steady` promises of a whole run with no options, on made-up footage."""

import numpy as np
import pytest

import bgcli
from bgcli.jobs.run import Settings
from bgcli.jobs.run.job import RunJob
from bgcli.media import read_image, resize
from tests import scenes
from tests.conftest import open_device
from tests.footage import draw, ffmpeg, rows
from tests.scenes import YELLOW

BOX = np.s_[40:80, 60:90]


def room(count, height=120, width=160):
    return scenes.still(count, scenes.backdrop(height, width))


@pytest.fixture
def watch(tmp_path):
    """Runs frames as a file. Gives the foreground, the events' spans and the result."""

    def run(frames, rate=25, noise=2.0, **options):
        source, masks, events = (tmp_path / name for name in ("in.mkv", "mask.mkv", "events.csv"))
        draw(source, scenes.with_noise(frames, noise) if noise else frames, rate)
        result = bgcli.run(source, out=masks, events=events, overwrite=True, **options)
        found = np.stack([mask == 255 for _, mask in bgcli.frames(masks, grey=True)])
        return found, [(row["start"], row["end"]) for row in rows(events)], result

    return run


def test_what_is_there_from_the_start_is_found_and_leaves_no_ghost(watch, tmp_path):
    frames = room(100)
    frames[:70, *BOX] = YELLOW
    found, _, _ = watch(frames)
    assert found[:70, *BOX].mean(axis=(1, 2)).min() > 0.95
    assert not found[70:].any()
    causal, _, _ = watch(frames, look_ahead=False)
    assert not causal[:70].any()
    assert causal[70].any()


def test_the_background_picture_shows_what_a_subject_hides_at_first(watch, tmp_path):
    frames = room(60)
    frames[:59, *BOX] = YELLOW
    frames[20:40, *BOX] = room(1)[0][BOX]
    watch(frames, background=tmp_path / "steps" / "%03d.png")
    first = read_image(min((tmp_path / "steps").iterdir()))
    assert np.abs(first[BOX].astype(int) - room(1)[0][BOX]).mean() < 4


@pytest.mark.parametrize(("rest", "options"), [(60, {}), (170, {"subjects": 1})])
def test_an_animal_that_rests_long_after_the_opening_is_found(watch, rest, options):
    frames = np.full((2 * (rest + 40), 60, 80, 3), 150, "u1")
    frames[: 2 * rest, 20:32, 20:36] = 20
    if not options:  # it stirs, or nothing would tell it from a parked car
        for number in range(2 * rest):
            frames[number, 22:28, 36 : 36 + round(2 + 2 * np.sin(number))] = 20
    frames[2 * rest :, 40:52, 50:66] = 20
    found, _, _ = watch(frames, rate=2, **options)
    assert found[: 2 * rest, 20:32, 20:36].mean(axis=(1, 2)).min() > 0.9
    assert not found[2 * rest :, :36].any()


@pytest.mark.parametrize("options", [{"learning_rate": 0}, {"algo": "mog2"}])
def test_a_frozen_model_and_other_methods_do_not_look_ahead(watch, options):
    frames = room(40)
    frames[:10, *BOX] = YELLOW
    assert not watch(frames, **options)[0][:10].any()


def infrared(frames, flash):
    y, x = np.mgrid[:120, :160]
    beam = 0.45 + 0.9 * np.exp(-((x - 80) ** 2 + (y - 70) ** 2) / 2 / 55**2)
    for n in range(50, len(frames)):
        grey = frames[n] @ [0.2, 0.3, 0.5] * beam * (1 + flash * np.exp((50 - n) / 8))
        frames[n] = grey.clip(0, 255)[..., None]
    return frames


@pytest.mark.parametrize("look_ahead", [True, False])
@pytest.mark.parametrize("flash", [0, 0.6])
def test_the_switch_to_infrared_is_no_event(watch, flash, look_ahead):
    found, events, result = watch(infrared(room(100), flash), look_ahead=look_ahead)
    assert not found.any()
    assert (events, result.camera_moves) == ([], [])


def test_a_walker_is_followed_through_the_switch_to_infrared(watch):
    frames, truth = room(100), np.zeros((100, 120, 160), bool)
    for n in range(30, 75):
        truth[n, 40:80, 3 * (n - 30) : 3 * (n - 30) + 20] = True
    frames[truth] = 15
    found, events, _ = watch(infrared(frames, 0.6))
    assert min(found[n][truth[n]].mean() for n in range(30, 75)) > 0.8
    assert not found[75:].any()
    assert events == [pytest.approx((1.2, 3), abs=0.1)]


def test_exposure_that_swings_for_a_white_car_shows_only_the_car(watch):
    frames, truth = room(90).astype(float), np.zeros((90, 120, 160), bool)
    for n in range(30, 70):
        truth[n, 60:110, max(6 * (n - 30) - 80, 0) : 6 * (n - 30)] = True
    frames[truth] = 420
    gain = 1 - 0.45 * np.exp(-(((np.arange(90) - 50) / 10) ** 2))
    found, _, _ = watch((frames * gain[:, None, None, None]).clip(0, 255))
    assert (found & truth).sum() / (found | truth).sum() > 0.95


@pytest.mark.parametrize("look_ahead", [True, False])
@pytest.mark.parametrize("shift", [9, 40])
def test_a_bumped_camera_is_reported_and_is_no_event(watch, caplog, shift, look_ahead):
    wide = room(100, width=200)
    frames = np.concatenate([wide[:50, :, :160], wide[50:, :, shift : shift + 160]])
    found, events, result = watch(frames, look_ahead=look_ahead)
    assert not found.any()
    assert events == []
    assert result.camera_moves == [pytest.approx(2, abs=0.05)]
    assert "moved at 00:00:02.000" in caplog.text


def test_shake_is_no_move(watch):
    assert watch(scenes.shake(room(100), 5)[0])[2].camera_moves == []


def test_a_thing_that_fills_most_of_the_view_is_no_upset(watch):
    frames = room(60)
    frames[40:, :, :110] = scenes.backdrop(120, 110, seed=3) // 3
    found, _, result = watch(frames, look_ahead=False)
    assert found[40:, :, :110].mean(axis=(1, 2)).min() > 0.9
    assert result.camera_moves == []


@pytest.mark.parametrize(("side", "dimmed", "colour"), [(8, 1, "0x181410"), (6, 5, "white")])
def test_a_speck_at_1080p_is_one_event(tmp_path, side, dimmed, colour):
    ground = resize(scenes.backdrop(270, 480, grain=10), 1920, 1080) // dimmed
    draw(tmp_path / "ground.mkv", ground[None], 15)
    speck = f"color={colour}:s={side}x{side}:r=15"
    graph = "[0]loop=-1:1[b];[b][1]overlay=x='130+t*50':y=490:enable='between(t,1,3)'"
    inputs = "-i", tmp_path / "ground.mkv", "-f", "lavfi", "-i", speck, "-filter_complex", graph
    ffmpeg(*inputs, "-t", 3.6, "-preset", "ultrafast", "-pix_fmt", "yuv420p", tmp_path / "in.mp4")
    bgcli.run(tmp_path / "in.mp4", events=tmp_path / "events.csv")
    spans = [(row["start"], row["end"]) for row in rows(tmp_path / "events.csv")]
    assert spans == [pytest.approx((1, 3), abs=0.15)]


def test_snow_is_no_event_but_a_visitor_in_it_is(watch):
    frames, random = room(80), np.random.default_rng(0)
    frames[50:, *BOX] = (30, 30, 200)
    for frame in frames:
        for y, x in random.integers(0, (118, 158), (40, 2)):
            frame[y : y + 2, x : x + 2] = 250
    found, events, _ = watch(frames)
    assert [start for start, _ in events] == [pytest.approx(2, abs=0.1)]
    assert found[52:, *BOX].mean() > 0.95


def test_swaying_leaves_are_no_foreground_but_a_thing_before_them_is(watch):
    leaves = np.where(scenes.backdrop(60, 200, 1, 3)[..., :1] > 130, (250, 235, 225), (30, 80, 50))
    frames, random = room(150), np.random.default_rng(0)
    for n, frame in enumerate(frames):
        for left in range(0, 160, 20):  # each branch by itself, and more widely in a gust
            sway = random.integers(-1, 2) * (4 if 90 < n < 110 else 1)
            frame[:60, left : left + 20] = leaves[:, 20 + left + sway : 40 + left + sway]
    frames[120:, 15:45, 60:90] = (30, 30, 200)
    found, _, _ = watch(frames)
    assert found[:120].mean() < 0.002
    assert found[122:, 15:45, 60:90].mean() > 0.9


@pytest.mark.parametrize("look_ahead", [True, False])
def test_a_thin_line_that_was_hidden_leaves_no_ghost(watch, look_ahead):
    frames = np.full((300, 120, 160, 3), 0x40, "u1")
    frames[:, :, 80:84] = 0xA0
    for n in range(50, 150):
        frames[n, 25:95, int(1.6 * n) - 80 : int(1.6 * n) - 50] = 0x38
    found, _, _ = watch(frames, noise=1.7, look_ahead=look_ahead)
    assert found[:150].any()
    assert not found[150:].any()


@pytest.mark.parametrize("speed", [2, 0.5])
@pytest.mark.parametrize("rate", [1, 25, 60])
def test_a_slow_thing_is_found_at_any_frame_rate(watch, rate, speed):
    frames = room(14 * rate, 64, 80).astype(float)
    for n, frame in enumerate(frames):
        cover = np.clip(speed * (n / rate - 2) - np.arange(80), 0, 1)[:, None]
        frame[20:50] += cover * ((0x30, 0x40, 0x50) - frame[20:50])
    found, _, _ = watch(frames, rate, noise=1.5)
    moving = found.any(axis=(1, 2))
    assert not moving[: 2 * rate].any()
    assert moving[round((2 + 2 / speed) * rate) :].mean() > 0.95


@pytest.mark.parametrize("rate", [1, 5])
def test_patience_is_in_seconds_unless_it_is_set(watch, rate):
    frames = room(130 * rate, 40, 60)
    frames[3 * rate :, 10:30, 20:40] = YELLOW
    found, _, _ = watch(frames, rate, look_ahead=False)
    assert found.any(axis=(1, 2)).sum() / rate == pytest.approx(120, abs=2)
    found, _, _ = watch(frames, rate, look_ahead=False, absorb_after=30)
    assert found.any(axis=(1, 2)).sum() == pytest.approx(30, abs=2)


@pytest.mark.parametrize(("share", "veil"), [(1 / 6, 0), (1 / 6, 180)], ids=["dim", "fog"])
def test_faint_grey_footage_is_judged_by_its_own_noise(watch, share, veil):
    frames, truth = room(60)[..., [1, 1, 1]], np.zeros((60, 120, 160), bool)
    for n in range(20, 60):
        truth[n, 40:80, 3 * (n - 20) : 3 * (n - 20) + 30] = True
    frames[truth] = 80
    found, _, _ = watch(frames * share + veil, noise=0.5)
    assert found[truth].mean() > 0.85
    assert found[~truth].mean() < 0.005


def test_the_black_mouse_is_no_shadow(data, tmp_path):
    bgcli.run(data / "tracks/mouse/input.mp4", end=30, activity=tmp_path / "activity.csv")
    shares = [row["share"] for row in rows(tmp_path / "activity.csv")]
    assert len(shares) == 900
    assert min(shares) > 0.001


def test_looking_ahead_gives_the_same_model_on_every_device(tmp_path, device):
    draw(tmp_path / "in.mkv", scenes.busy(70, 128, 192), 10)
    settings = Settings(activity=str(tmp_path / "activity.csv"), overwrite=True)
    jobs = [
        RunJob(tmp_path / "in.mkv", settings, device=each) for each in (device, open_device("cpu"))
    ]
    for job in jobs:
        job.run()
    np.testing.assert_equal(*(job.segmenter.model.state_arrays() for job in jobs))


@pytest.mark.parametrize("change", ["null", "hflip,fps=25", "fps=5,scale=640:360,format=gray"])
def test_a_visitor_who_stands_before_gravel_from_the_first_frame(data, tmp_path, change):
    source = tmp_path / "door.mp4"
    ffmpeg(
        "-i", data / "events/front_door.mkv", "-an", "-vf", change, "-preset", "veryfast", source
    )
    shares = {}
    for step in bgcli.watch(source):
        height, width = step.mask.shape
        middle = step.mask[height // 2 : height * 4 // 5, width * 9 // 20 : width * 11 // 20]
        shares[step.time] = (middle == 255).mean()
    assert min(share for time, share in shares.items() if time < 2.5) > 0.95
    assert max(share for time, share in shares.items() if time > 4) < 0.05
