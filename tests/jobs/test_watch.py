import numpy as np
import pytest

import bgcli
from tests.footage import clip, decode, rows


@pytest.mark.parametrize("batch", [1, 7, None])
def test_steps_hold_what_a_run_writes(tmp_path, batch):
    outputs = {"out": tmp_path / "m.mkv", "objects": tmp_path / "o.csv"}
    bgcli.run(clip("box.mp4"), **outputs)
    steps = list(bgcli.watch(clip("box.mp4"), batch=batch, pad=0.5))
    for step, (time, frame) in zip(steps, bgcli.frames(clip("box.mp4")), strict=True):
        assert step.time == time and np.array_equal(step.frame, frame)
    assert np.array_equal([step.mask for step in steps], decode(outputs["out"])[1])
    found = [(step.number, *thing[:8]) for step in steps for thing in step.objects]
    assert found == [(row["frame"], *[*row.values()][2:]) for row in rows(outputs["objects"])]
    (event,) = {step.event for step in steps} - {None}
    assert (event.start, event.end, event.tracks) == (4.54, 8, {1})
    assert [step.event is event for step in steps] == [step.time >= 4.54 for step in steps]


def test_bad_options_are_refused_at_the_call():
    with pytest.raises(bgcli.UsageError, match="subjects"):
        bgcli.watch(clip("box.mp4"), subjects=0)
