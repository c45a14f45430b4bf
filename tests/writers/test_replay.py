"""An overlay of a file's tracks is drawn in a second pass."""

import numpy as np
import pytest

import bgcli
from bgcli.jobs.run import RunJob
from tests.footage import clip, decode, listing, rows


@pytest.mark.parametrize(
    "options", [{}, {"start": 4.5, "end": 7.03, "step": 3}, {"skim": 6}], ids=str
)
def test_it_has_the_masks_of_one_pass_and_the_boxes_of_the_records(tmp_path, options):
    for name in "mask", "mask,boxes":
        outputs = {"overlay": f"{tmp_path}/{name}/", "objects": tmp_path / "o.csv"}
        bgcli.run(
            clip("faststart.mp4"), draw=name, activity=tmp_path / "a.csv", **outputs, **options
        )
    plain, boxed = (
        decode(tmp_path / name / "%06d.png", "bgr24")[1] for name in ("mask", "mask,boxes")
    )
    boxes = {row["frame"]: row for row in rows(tmp_path / "o.csv")}
    assert len(boxes) > 10
    for row, before, after in zip(rows(tmp_path / "a.csv"), plain, boxed, strict=True):
        down, across = np.nonzero((before != after).any(axis=2))
        assert bool(len(down)) == (row["frame"] in boxes)
        if box := boxes.get(row["frame"]):
            right, bottom = box["x"] + box["width"], box["y"] + box["height"]
            edges = across.min(), down.min(), across.max(), down.max()
            assert edges == pytest.approx((box["x"], box["y"], right, bottom), abs=2)


@pytest.mark.parametrize("change", ["grows", "is cut"])
def test_a_file_that_changes_between_the_passes(tmp_path, monkeypatch, change):
    path, content, finish = tmp_path / "a.ts", clip("box.ts").read_bytes(), RunJob.finish
    path.write_bytes(content)

    def change_and_finish(job):
        path.write_bytes(content * 2 if change == "grows" else content[: 188 * 100])
        finish(job)

    monkeypatch.setattr(RunJob, "finish", change_and_finish)
    if change == "grows":
        bgcli.run(path, overlay=tmp_path / "o.mp4", draw="mask,boxes")
        assert len(decode(tmp_path / "o.mp4")[0]) == 200
    else:
        with pytest.raises(bgcli.BgcliError, match="changed while it was read"):
            bgcli.run(path, overlay=tmp_path / "o.mp4", draw="mask,boxes")
        assert listing(tmp_path) == ["a.ts"]
