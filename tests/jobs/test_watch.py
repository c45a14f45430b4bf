import threading

import numpy as np
import pytest

import bgcli
from tests.footage import clip, decode, draw, rows


@pytest.mark.parametrize("batch", [1, 7, None])
def test_steps_hold_what_a_run_writes(tmp_path, batch):
    outputs = {"out": tmp_path / "m.mkv", "objects": tmp_path / "o.csv"}
    bgcli.run(clip("box.mp4"), **outputs)
    steps = list(bgcli.watch(clip("box.mp4"), batch=batch, pad=0.5))
    for step, (time, frame) in zip(steps, bgcli.frames(clip("box.mp4")), strict=True):
        assert step.time == time and np.array_equal(step.frame, frame)
    assert np.array_equal([step.mask for step in steps], decode(outputs["out"])[1])
    found = [(step.number, *thing[:8], thing.seen) for step in steps for thing in step.objects]
    assert found == [(row["frame"], *[*row.values()][2:]) for row in rows(outputs["objects"])]
    (event,) = {step.event for step in steps} - {None}
    assert (event.start, event.end, event.tracks) == (4.54, 8, {1})
    assert [step.event is event for step in steps] == [step.time >= 4.54 for step in steps]


def test_bad_options_are_refused_at_the_call():
    with pytest.raises(bgcli.UsageError, match="subjects"):
        bgcli.watch(clip("box.mp4"), subjects=0)


def summary(steps):
    return [(step.number, step.time, step.objects, bool(step.event)) for step in steps]


def test_a_programs_own_frames_give_what_their_file_gives(tmp_path):
    times, frames = zip(*bgcli.frames(clip("box.mp4")), strict=True)
    path, options = draw(tmp_path / "a.mkv", np.array(frames)), {"start": 1, "step": 2}
    expected = summary(bgcli.watch(path, look_ahead=False, **options))
    assert any(objects for _, _, objects, _ in expected)

    def through_one_buffer():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            assert threading.current_thread() is threading.main_thread()
            buffer[...] = frame
            yield buffer

    for source in np.array(frames), zip(times, frames, strict=True), through_one_buffer():
        assert summary(bgcli.watch(source, **options)) == expected


def test_own_frames_take_their_rate_from_fps_and_may_be_written(tmp_path):
    frames = (frame for _, frame in bgcli.frames(clip("box.mp4"), grey=True))
    outputs = {"events": tmp_path / "e.csv", "overlay": tmp_path / "o.mp4", "draw": "boxes"}
    assert [step.time for step in bgcli.watch(frames, fps=50, **outputs)][-1] == 199 / 50
    assert rows(outputs["events"])[0]["start"] == pytest.approx(2.52, abs=0.05)
    assert len(decode(outputs["overlay"])[0]) == 200


BLACK = np.zeros((32, 32, 3), np.uint8)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (iter([]), {}, "no frames"),
        ([BLACK / 2], {}, "frame 0 must be uint8"),
        ([BLACK, None], {}, "frame 1 must be uint8"),
        ([BLACK, BLACK[1:]], {}, "but the first is"),
        ([(1, BLACK), (1, BLACK)], {}, "after 1.0"),
        ([BLACK], {"clips": "clips"}, "give its path"),
        (3, {}, "a path, an address or frames"),
    ],
)
def test_what_is_no_run_of_frames_is_refused(source, options, cause):
    with pytest.raises(bgcli.UsageError, match=cause):
        list(bgcli.watch(source, **options))
