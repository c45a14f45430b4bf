"""What a user's editor and type checker see."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import bgcli
from tests.api_stub import STUB, stub_text

PROGRAM = """\
from pathlib import Path
from typing import assert_type

import bgcli

model = bgcli.create("mog2", history=100, clean_up=bgcli.CleanUp(median=3))
assert_type(model.parameters.history, int)
assert_type(bgcli.create().parameters.threshold, float)
for time, frame in bgcli.frames("in.mp4"):
    assert_type(time, float)
    model.apply(frame)
result = bgcli.run(Path("in.mp4"), out=Path("m.mp4"), start="1:30", roi=[0, 0, 9, 9], set={"a": 1})
assert_type(result.events, int | None)
assert_type(bgcli.matte("in.mp4", replace="blur", out="o.mp4").guessed, float)
assert_type(bgcli.__version__, str)

model.parameters.histroy  # wrong
model.parameters.history = 3  # wrong
bgcli.run("in.mp4", ovrelay="o.mp4")  # wrong
bgcli.run("in.mp4", step="often")  # wrong
bgcli.matte("in.mp4", algo="mog2")  # wrong
result.frame_count  # wrong
bgcli.crate()  # wrong
"""


def test_the_stub_is_current():
    assert STUB.read_text() == stub_text(), "run: python -m tests.api_stub"


def test_a_type_checker_follows_a_users_program(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    said = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    refused = {int(line) for line in re.findall(r"program.py:(\d+): error", said.stdout)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert refused == {number for number, line in lines if line.endswith("# wrong")}, said


def test_importing_loads_nothing_heavy_and_knows_the_version():
    script = "import sys, bgcli; print(bgcli.__version__, 'numpy' in sys.modules)"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert re.fullmatch(r"[0-9]+\.[0-9]+\.\S+ False\n", said.stdout)
    assert set(bgcli.__all__) <= set(dir(bgcli))
