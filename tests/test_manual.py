"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The first four have tests of their own; the others need a card, or take minutes.
ELSEWHERE = {"textures", "haar-features", "recognition", "matte", "cuda", "benchmarks"}
KERNEL_SET_UP = """
import numpy as np
from bgcli.devices import get_device
frames = np.zeros((1, 4, 4, 3), np.uint8)
"""


def examples(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [block for block in blocks if "pip install" not in block]


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.stem not in ELSEWHERE and (examples(p, "sh") or examples(p, "python"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    program = "\n".join(examples(page, "python"))
    if page.stem == "kernels":
        program = KERNEL_SET_UP + program.replace("from ..", "from bgcli.kernels.")
    (tmp_path / "example.py").write_text(program)
    script = "".join(examples(page, "sh")) + "python example.py"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
