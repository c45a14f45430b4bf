"""A batch's report, and its page, keep what was said of each file."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bgcli.devices import get_device
from bgcli.jobs.batch.work import process
from bgcli.jobs.workers.base import Place, ignore
from bgcli.writers.pages import data_in
from tests import scenes
from tests.footage import bgcli, clip, draw
from tests.jobs.batches import column


def test_each_file_gets_its_own_warnings_and_again_when_it_is_skipped(
    tmp_path, monkeypatch, capsys
):
    def all_at_once(tasks, device):
        """As a cluster's worker with several threads does."""
        with ThreadPoolExecutor(3) as pool:
            yield from enumerate(
                pool.map(lambda task: process(task, Place(get_device("cpu", 1), 1, ignore)), tasks)
            )

    monkeypatch.setattr("bgcli.jobs.batch.driver.spread", all_at_once)
    monkeypatch.chdir(tmp_path)
    wide = scenes.with_noise(scenes.still(100, scenes.backdrop(120, 200)), 2.0)
    draw("bumped.mkv", np.concatenate([wide[:50, :, :160], wide[50:, :, 40:]]))
    draw("steady.mkv", wide[:, :, :160])
    Path("resized.ts").write_bytes(clip("box.ts").read_bytes() + clip("larger.ts").read_bytes())
    command = "batch", "bumped.mkv", "steady.mkv", "resized.ts", "--out-dir", "out"
    for action in "processed", "skipped":
        assert bgcli(*command, "--review", "review", "--device", "cpu") == 0
        assert column("action") == [action] * 3 and column("status") == ["ok"] * 3
        bumped, steady, resized = column("message")
        assert "moved at 00:00:02" in bumped and "size" not in bumped
        assert steady == "" and "changes size" in resized
        assert capsys.readouterr().err.count("bumped.mkv moved") == 1
    problems = data_in(Path("out/review/index.html"))["problems"]
    assert [each["name"] for each in problems] == ["bumped.mkv", "resized.ts"]
