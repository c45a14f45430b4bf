"""Small batches in the current folder."""

import shutil
from pathlib import Path

import pytest

from bgcli.devices import get_device
from bgcli.jobs.workers.base import ThisProcess
from tests.footage import bgcli, clip, rows

MOG2 = ("--algo", "mog2", "--device", "cpu")
OUTPUTS = ("--out", "{stem}.mkv", "--events", "{stem}.csv", "--clips", "{stem}")


def footage(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip("short.mp4"), name)


def batch(*arguments, out="out"):
    return bgcli("batch", *MOG2, "--jobs", 1, "--out-dir", out, *arguments)


def column(name, out="out"):
    return [row[name] for row in rows(f"{out}/report.csv")]


@pytest.fixture
def without_workers(monkeypatch):
    """Starting a process takes longer than a small file does."""
    monkeypatch.setattr(
        "bgcli.jobs.batch.spreading.pool_for",
        lambda tasks, device: ThisProcess(get_device("cpu", 1), 1),
    )
