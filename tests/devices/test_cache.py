"""The compile cache, as separate processes meet it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bgcli
from bgcli.compiler.llvm import machine_code

HELPER = "def step(value):\n    return value + {}\n"
KERNEL = """
from bgcli.kernels.language import Array, kernel
from helper import step

@kernel(axes=1, lanes=16)
def count(n: int, out: Array):
    out[n] = step(n)
"""
PACKAGED_KERNEL = """
from .language import Array, kernel
from .steps import STEP

@kernel(axes=1, lanes=16)
def count(n: int, out: Array):
    out[n] = n + (STEP.first if isinstance(STEP, tuple) else STEP)
"""
CONSTANTS = """
import collections, numpy as np
Steps = collections.namedtuple("Steps", "first second")
STEP = {}
"""
PROGRAM = """
import logging, sys, numpy
from bgcli.devices import get_device
from counting import count
logging.basicConfig(format="compiled %(name)s", stream=sys.stdout)
logging.getLogger("bgcli").setLevel("DEBUG")
out = numpy.zeros(3, "i4")
get_device("cpu", 1).launch(count, (3,), out)
print(out.sum())
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    (tmp_path / "counting.py").write_text(KERNEL)

    def start(cache="cache"):
        environment = os.environ | {"BGCLI_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)

    return start


def said(process):
    *notes, total = process.communicate()[0].decode().split()
    return f"{total} {notes[0] if notes else 'loaded'}"


def test_eight_first_runs_at_once_leave_one_good_entry(start, tmp_path):
    processes = [start() for _ in range(8)]
    assert {said(process).split()[0] for process in processes} == {"6"}
    assert len(list((tmp_path / "cache").iterdir())) == 1
    assert said(start()) == "6 loaded"


def test_a_changed_helper_or_a_damaged_entry_compiles_again(start, tmp_path):
    assert said(start()) == "6 compiled"
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    assert said(start()) == "9 compiled"
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-20] + bytes(20))
    assert [said(start()), said(start())] == ["9 compiled", "9 loaded"]


@pytest.mark.parametrize("constant", ["np.int32({})", "Steps({}, 0)"])
def test_a_changed_constant_in_the_kernels_package_compiles_again(start, tmp_path, constant):
    """The constant lies in a module from which the kernel imports nothing else."""
    shutil.copytree(Path(bgcli.__file__).parent, tmp_path / "bgcli")
    package = tmp_path / "bgcli/kernels"
    (package / "counting.py").write_text(PACKAGED_KERNEL)
    (tmp_path / "counting.py").write_text("from bgcli.kernels.counting import count")
    for step, expected in (1, "6 compiled"), (1, "6 loaded"), (2, "9 compiled"):
        (package / "steps.py").write_text(CONSTANTS.format(constant.format(step)))
        assert said(start()) == expected


def test_a_cache_that_cannot_be_written_is_no_failure(start):
    assert said(start("helper.py/cache")) == "6 compiled"


def test_only_a_noticeable_wait_is_announced_and_only_once(monkeypatch, caplog):
    monkeypatch.setattr(machine_code, "_lines_compiled", [])
    announced = []
    with caplog.at_level("INFO", "bgcli"):
        for lines in 500, 5000, 5000:
            machine_code._announce("\n" * lines)
            announced.append(caplog.text.count("compiling kernels"))
    assert announced == [0, 1, 1]
