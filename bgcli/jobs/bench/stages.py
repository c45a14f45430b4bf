"""The speed of what surrounds a model: decoding, copies to a card, encoding, and the whole run."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bgcli.devices import Device
from bgcli.jobs.bench import opencv
from bgcli.jobs.bench.contest import alternate
from bgcli.jobs.run import RunJob, Settings
from bgcli.media import Kind, Name, Outputs, Pixels, VideoInfo, VideoWriter, open_video
from bgcli.models import create
from bgcli.models.base import BATCH


def time_transfer(footage: Pixels, device: Device, rounds: int) -> float | None:
    """Frames to the card and masks back, with no work between. The CPU has no such stage."""
    if device.name == "cpu":
        return None

    def carry() -> None:
        device.map_batches(lambda *_: None, footage, footage.shape[1:3], np.uint8, BATCH)

    carry()
    return len(footage) / alternate([carry], rounds, device)[0]


class Clip:
    """The footage as a file: the start of the user's video, or generated frames as H.264."""

    def __init__(self, footage: Pixels, source: Name | None, folder: Path, threads: int) -> None:
        self.footage, self.folder, self.threads = footage, folder, threads
        self.source = source or folder / "input.mp4"
        if source is None:
            _encode(footage, self.source, "colour")
        with open_video(self.source) as video:
            times = (moment for batch in video.batches() for moment in batch.times)
            # The time of the first frame that is not in the footage, if there is one.
            self.end = next((float(t) for n, t in enumerate(times) if n == len(footage)), None)

    def time_decoding(self, device: Device, rounds: int) -> float:
        def decode() -> None:
            job = RunJob(self.source, Settings(end=self.end, threads=self.threads, device="cpu"))
            with job.open() as video:
                for _ in video.batches():
                    pass

        return len(self.footage) / alternate([decode], rounds, device)[0]

    def time_method(self, name: str, device: Device, rounds: int, peer: bool) -> dict[str, Any]:
        masks, target = (
            create(name, device=device).apply_batch(self.footage),
            self.folder / "mask.mp4",
        )
        encoding = alternate([lambda: _encode(masks, target, "mask")], rounds, device)[0]
        settings = Settings(out=str(target), algo=name, end=self.end, threads=self.threads)
        ours, theirs = [], []
        for _ in range(rounds):
            began = time.perf_counter()
            frames = RunJob(self.source, settings, device=device).run().frames
            ours.append(frames / (time.perf_counter() - began))
            if peer and (rate := self._usual_script(name)):
                theirs.append(rate)
        return {
            "encode_fps": len(masks) / encoding,
            "run_fps": median(ours),
            "opencv_run_fps": median(theirs) if theirs else None,
            "run_ratio": median(ours) / median(theirs) if theirs else None,
        }

    def _usual_script(self, name: str) -> float | None:
        """In a process of its own, since OpenCV crashes on some valid files."""
        source, target = Path(self.source).absolute(), self.folder / "peer.mp4"
        arguments = name, self.threads, source, target, len(self.footage)
        command = [sys.executable, "-m", opencv.__name__, *map(str, arguments)]
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        return float(answer.stdout.split()[-1]) if answer.returncode == 0 else None


def _encode(pictures: Pixels, target: Name, kind: Kind) -> None:
    info = VideoInfo(pictures.shape[2], pictures.shape[1])
    with Outputs() as outputs:
        VideoWriter(outputs, target, info, kind).write(
            pictures, np.arange(len(pictures)) / info.rate
        )
