"""Tiny recordings with known visits, and what runs and batches made of them."""

import itertools
import os
import threading
from pathlib import Path

import numpy as np

from bgcli.writers.names import follow
from bgcli.writers.pages import data_in
from tests.footage import bgcli, decode, rows
from tests.jobs.batches import MOG2

SHARE = ("--min-share", "1%")
JOINED = ("--events", "all.csv", "--activity", "all.jsonl", "--review", "review", *SHARE)


def visit(*firsts, frames=75):
    """Raw video, so that all visits have one size, and the same beginning and end."""
    pictures = np.full((frames, 72, 64), 128, np.uint8)
    for first, step in itertools.product(firsts, range(10)):
        pictures[first + step, 16:32, 4 * step : 4 * step + 16] = 230
    return b"YUV4MPEG2 W64 H48 F25:1\n" + b"".join(b"FRAME\n" + p.tobytes() for p in pictures)


def record(name, content):
    """As by a camera whose clock is not set."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content)
    os.utime(name, (1e9, 1e9))


def run(source, *options):
    return bgcli("run", *([source] if isinstance(source, str) else source), *MOG2, *SHARE, *options)


def run_live(*options):
    os.mkfifo(pipe := Path("pipe"))
    threading.Thread(target=pipe.write_bytes, args=(visit(20),), daemon=True).start()
    assert run("pipe", *options) == 0
    pipe.unlink()


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != "report.csv"}


def on_page():
    shown = data_in(Path("out/review/index.html"))["recordings"]
    return sorted((each["name"], event["start"]) for each in shown for event in each["events"])


def in_table():
    return sorted((row["input"], row["start"]) for row in rows("out/all.csv"))


def played(page):
    """For each card, its frames and those of the clip that it plays."""
    page, lengths = Path(page), []
    for each in data_in(page)["recordings"]:
        folder = follow(each["folder"] + (each["clips"] or ""), page.parent)
        for event in each["events"]:
            clip = f"event-{event['number']:04}{'' if each['clips'] else '.preview'}.mp4"
            frames = round(25 * (event["end"] - event["start"]))
            lengths.append((frames, len(decode(folder / clip)[0])))
    return lengths
