"""Names that a batch must not show, or must not let break its tables."""

import csv
import os
import shutil
from pathlib import Path

import pytest

from tests.footage import bgcli, clip


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    "address",
    [
        '"rtsp://admin:hunter2@camera.invalid/live"',
        "htp//admin:hunter2@camera.invalid/live",
        "admin:hunter2 x@camera.invalid",
        "door,'http://camera.invalid/live?pwd=hunter2'",
    ],
)
def test_an_address_is_refused_however_it_is_typed(capsys, address, listed):
    Path("list.txt").write_text(f"{clip('short.mp4')}\n{address}\n")
    name = "list.txt" if listed else address
    assert bgcli("batch", name, "--out-dir", "out", "--review", "review") == 2
    message = capsys.readouterr().err
    assert "a batch takes files" in message and "hunter2" not in message
    assert ("line 2" in message) == listed and not Path("out").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such names")
def test_a_carriage_return_in_a_name_stays_in_its_cell():
    shutil.copy(clip("short.mp4"), name := "a\rb.mp4")
    assert bgcli("batch", name, "--out-dir", "out", "--activity", "all.csv", "--jobs", 1) == 0
    for table in "report.csv", "all.csv":
        with Path("out", table).open(newline="") as file:
            assert {row["input"] for row in csv.DictReader(file)} == {name}
        assert b"\r\n" not in Path("out", table).read_bytes()


def test_an_empty_list_is_named_as_the_cause(capsys):
    Path("list.txt").write_text("# none yet\n")
    assert bgcli("batch", "list.txt", "--out-dir", "out") == 2
    assert "in the list list.txt" in capsys.readouterr().err
