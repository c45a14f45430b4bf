"""Folders that earlier releases wrote. To pack them again, in an environment where that one runs:

python -m tests.jobs.old_folders VERSION PYTHONPATH_OF_THAT_RELEASE
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from bgcli.media.writing.ledger import key_of
from tests.footage import BGCLI, wait_for
from tests.jobs.batches import MOG2
from tests.jobs.visits import JOINED, SHARE, record, visit

FOLDER = Path(__file__).with_name("old-folders")
ROOT = Path("/tmp/bgcli-old")  # a batch's notes hold absolute paths, and are named after them
FOOTAGE = {f"cam/{name}.y4m": visit(10 * n, frames=75 + n) for n, name in enumerate("abcde", 1)}
OWN = ("--events", "{stem}.csv", "--clips", "{stem}.clips", *SHARE)
BATCH = {"0.1.0": OWN, "0.2.0": ("--tracks", "{stem}.csv", "--clips", "{stem}.clips", *JOINED)}
LIVE = ("--events", "e.csv", "--review", "review", "--clips", "c", "--save-model", "m.npz")
FOLDERS = ("--clips", "clips", "--review", "review")


def unpack(version, part):
    """Into the current folder, as if it had been written there."""
    names = {str(ROOT / part): str(Path.cwd())}
    for name in FOOTAGE if part == "batch" else ():
        record(name, FOOTAGE[name])
        old, new = key_of(ROOT / part / name), key_of(Path.cwd() / name)
        names |= {old: new, old[:12]: new[:12]}

    def moved(text):
        for old, new in names.items():
            text = text.replace(old, new)
        return text

    with tarfile.open(FOLDER / f"{version}.tar.xz") as archive:
        for file in archive:
            if file.isfile() and file.name.startswith(f"{part}/"):
                path = Path(moved(file.name)).relative_to(part)
                content = archive.extractfile(file).read()
                if path.suffix in (".output", ".json", ".html"):
                    content = moved(content.decode()).encode()
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


def pack(version, python_path):
    def start(*words):
        command = [*BGCLI, *map(str, words), *MOG2]
        return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": python_path}, stdin=-1)

    def finish(process, content=b""):
        process.communicate(content)
        assert process.returncode == 0

    def enter(part):
        (ROOT / part).mkdir(parents=True)
        os.chdir(ROOT / part)

    enter("batch")
    for name, content in FOOTAGE.items():
        record(name, content)
    finish(start("batch", "cam", "--out-dir", "out", "--jobs", 1, *BATCH[version]))
    shutil.rmtree("cam")
    if version != "0.1.0":
        enter("review")
        record("a.y4m", visit(10, 50))
        finish(start("run", "a.y4m", *SHARE, *FOLDERS))
        Path("a.y4m").unlink()
        enter("live")
        finish(start("run", "-", *SHARE, *LIVE), visit(20))
        with start("run", "-", *SHARE, "--events", "e.csv", "--max-gap", 100, "--no-drop") as run:
            run.stdin.write(visit(20, frames=400))
            wait_for(lambda: '"open": "2,' in Path(".e.csv.live").read_text())
            run.kill()
    with tarfile.open(FOLDER / f"{version}.tar.xz", "w:xz") as archive:
        for part in sorted(ROOT.iterdir()):
            archive.add(part, part.name)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    pack(*sys.argv[1:])
