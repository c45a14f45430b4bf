from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from PIL import Image

from bgcli.writers import reel
from bgcli.writers.survey import Survey, heat_colours
from tests.footage import beep_times, bgcli, clip, decode, rows, start
from tests.review.scene import BEEP, HEIGHT, RATE, VISITS, WIDTH, box_at, rgb, yard

CPU = "--device", "cpu"
REEL = "--reel", "reel.mp4", "--events", "events.csv"


def check_reel(delay=0.0):
    """Each frame shows its visitor where it was then, in a box; and the beep keeps its place."""
    events, (times, frames) = rows("events.csv"), decode("reel.mp4", "rgb24")
    sources = np.concatenate([np.arange(e["start"], e["end"] - 1e-3, 1 / RATE) for e in events])
    assert len(events) == len(VISITS) and len(frames) == len(sources)
    assert times == pytest.approx(np.arange(len(frames)) / RATE, abs=2e-3)
    assert frames.shape[1:3] == (HEIGHT, WIDTH)
    for visit in VISITS:
        index = np.abs(sources - delay - visit[0] - 0.5).argmin()
        x, y, side, _ = box_at(visit, visit[0] + 0.5)
        around = frames[index, y - 4 : y + side + 4, x - 4 : x + side + 4].astype(int)
        is_visitor = np.abs(around - visit[4]).max(axis=2) < 40
        assert np.mean(is_visitor.nonzero(), axis=1) == pytest.approx(side / 2 + 3.5, abs=1.5)
        assert (around.max(axis=2) > 170)[~is_visitor].sum() > 2 * side  # the yard is darker
    beep = [times[np.abs(sources - delay - time).argmin()] for time in BEEP]
    assert beep_times("reel.mp4") == pytest.approx(beep, abs=0.08)


@pytest.mark.parametrize(
    ("encoding", "options"),
    [("h265.mp4", ("--pad", 0.5)), ("mjpeg.avi", ("--step", 2, "--scale", 0.5))],
)
def test_a_reel_has_the_events_frames_boxes_and_sound(encoding, options):
    assert bgcli("run", yard(encoding), *CPU, *REEL, *options) == 0
    check_reel()


def test_a_reel_is_made_from_a_stream():
    process = start("run", "-", *CPU, "--no-drop", *REEL, stdin=PIPE)
    process.communicate(yard("h264.ts").read_bytes())
    assert process.returncode == 0
    check_reel(rows("events.csv")[0]["start"] - VISITS[0][0])


def test_a_reel_shows_the_sources_time(monkeypatch):
    captions = []
    monkeypatch.setattr(reel, "draw_caption", lambda *given: captions.append(given[3]))
    for clock in (), ("--clock", "2024-05-31T23:59:55+02:00"):
        assert bgcli("run", yard(), *CPU, *REEL, *clock) == 0
    assert {"00:00:09.5  event 2", "2024-06-01 00:00:04 +02:00  event 2"} <= set(captions)


def test_no_events_leave_no_earlier_reel_and_no_heat():
    for name in "box.mp4", "still.mp4":
        assert bgcli("run", clip(name), *CPU, *REEL, "--heat-map", "heat.png") == 0
    assert decode("reel.mp4")[1][:, :80].max() < 20
    assert np.ptp(rgb("heat.png")[:480], axis=2).max() == 0


def test_the_heat_lies_where_things_moved_and_its_scale_is_in_seconds(monkeypatch):
    scales, ticks = [], Survey.ticks
    monkeypatch.setattr(Survey, "ticks", lambda me: scales.append(ticks(me)) or scales[-1])
    assert bgcli("run", yard(), *CPU, "--heat-map", "heat.png", "--out", "mask.mkv") == 0
    picture = rgb("heat.png")
    scene_height = round(HEIGHT * picture.shape[1] / WIDTH)
    is_hot = Image.fromarray(np.ptp(picture[:scene_height], axis=2) > 30).resize((WIDTH, HEIGHT))
    swept = np.zeros((HEIGHT, WIDTH), bool)
    for visit in VISITS:
        x, y, side, _ = box_at(visit, visit[0] + visit[1] - 1 / RATE)
        swept[y : y + side, 10 : x + side] = True
    assert (swept & is_hot).sum() / (swept | is_hot).sum() > 0.8
    place, longest = scales[0][-1]
    seconds = (decode("mask.mkv")[1] == 255).sum(axis=0).max() / RATE
    assert place == 1 and float(longest.removesuffix(" s")) == pytest.approx(seconds, abs=0.11)
    for colour in heat_colours(5):
        assert np.abs(picture[scene_height:] - colour).max(axis=2).min() < 4


@pytest.mark.parametrize(
    ("option", "name"), [("--reel", "reel.png"), ("--heat-map", "heat.mp4"), ("--review", "-")]
)
def test_a_name_that_cannot_hold_the_output_is_refused(option, name, capsys):
    assert bgcli("run", "missing.mp4", *CPU, option, name) == 2
    assert option in capsys.readouterr().err and not Path(name).exists()
