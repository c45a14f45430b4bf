"""A live run through kills, stalls, resets and full disks at random moments.

    python -m tests.media.soak [FAULTS [SEED]]

A full disk is a limit of 0 on the size of the run's files, which only Linux can set from outside.
"""

import os
import random
import sys
import tempfile
import threading
import time
from datetime import datetime
from pathlib import Path

import av
import psutil

from bgcli.media import made_by_bgcli
from tests.footage import rows, start, wait_for
from tests.media.camera import Camera

KINDS = ("kill", "stall", "reset", "full disk")
UNDECIDED = 5.5  # seconds before a kill: the tracker's delay, and a flush
MAX_GAP = 1.0  # a clip is closed only when its event is known to be over
RECOVERY = 1.5  # after the picture is back


class Soak:
    def __init__(self, folder, camera, port):
        self.folder, self.camera = folder, camera
        self.address = f"http://127.0.0.1:{port}/live"
        self.outages, self.without_clips, self.usage, self.said = [], [], [], []
        (folder / "tmp").mkdir()

    def launch(self):
        outputs = ["--events", "e.csv", "--activity", "a.csv", "--tracks", "t.csv", "--clips", "c"]
        outputs += ["--overlay", "o.mp4", "--save-model", "m.npz", "--threads", 1]
        variables = {**os.environ, "TMPDIR": str(self.folder / "tmp")}
        self.run = start("run", self.address, *outputs, cwd=self.folder, env=variables)
        threading.Thread(target=self.listen, args=(self.run.stderr,), daemon=True).start()
        self.process = psutil.Process(self.run.pid)
        self.wait_for_frames()

    def listen(self, messages):
        with messages:
            self.said.extend(messages)

    def wait_for_frames(self):
        table = self.folder / "a.csv"
        size = table.stat().st_size if table.exists() else 0
        wait_for(lambda: table.exists() and table.stat().st_size > size + 500)

    def suffer(self, kind, draws):
        began = time.time()
        if kind == "kill":
            for process in (self.process, *self.process.children() * draws.randint(0, 1)):
                process.kill()
            self.run.wait()
            self.launch()
            began -= UNDECIDED
        elif kind == "stall":
            seconds, catches_up = draws.choice([1, 3, 6, 13]), draws.random() < 0.4
            self.camera.stall(seconds, catches_up)
            time.sleep(seconds)
            self.wait_for_frames()
        elif kind == "reset":
            self.camera.reset(away := draws.choice([0, 2, 5]))
            time.sleep(away + 0.5)
            self.wait_for_frames()
        else:
            for process in (self.process, *self.process.children()):
                process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
            time.sleep(draws.uniform(2, 6))
            self.process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
            self.wait_for_frames()
            self.without_clips.append((began - UNDECIDED - MAX_GAP, time.time()))
            return
        self.outages.append((began - 0.3, time.time() + RECOVERY))

    def measure(self):
        hidden = [path for path in self.folder.rglob("*") if ".partial" in str(path)]
        temporary = [*hidden, *(self.folder / "tmp").rglob("*")]
        self.usage.append(
            (self.process.memory_info().rss >> 20, self.process.num_fds(), len(temporary))
        )

    def check(self, ended):
        table = rows(self.folder / "e.csv")
        numbers = [row["event"] for row in table]
        assert numbers == sorted(set(numbers)), numbers
        tracks = [row["track"] for row in rows(self.folder / "t.csv")]
        assert len(tracks) == len(set(tracks))
        starts = [datetime.fromisoformat(row["clock"]).timestamp() for row in table]
        truth, errors, clips = self.camera.events(ended - 2), [], 0
        for first, last in truth:
            found = [n for n, moment in enumerate(starts) if first - 1 < moment < last + 1]
            if any(first < to and last > since for since, to in self.outages):
                continue
            assert len(found) == 1, f"{len(found)} records of the event at {first - truth[0][0]}"
            row = table[found[0]]
            errors.append(abs(starts[found[0]] - first))
            assert errors[-1] < 1 and abs(row["end"] - row["start"] - (last - first)) < 0.6, row
            if not any(first < to and last > since for since, to in self.without_clips):
                clips += 1
                with av.open(self.folder / f"c/event-{row['event']:04.0f}.mp4") as clip:
                    assert clip.streams.audio and len(list(clip.decode(video=0))) >= 20, row
        assert all(map(made_by_bgcli, (self.folder / "c").iterdir()))  # it opens
        near = self.camera.events(ended + 2)
        false = [m for m in starts if not any(first - 1 < m < last + 1 for first, last in near)]
        assert all(any(since < m < to for since, to in self.outages) for m in false), false
        memory, descriptors, temporary = zip(*self.usage, strict=True)
        assert max(memory) < min(memory) + 60 and max(descriptors) <= min(descriptors) + 8, (
            self.usage
        )
        assert max(temporary) <= min(temporary) + 4, self.usage
        assert not any(b"Traceback" in line for line in self.said)
        assert not [path for path in self.folder.rglob("*") if ".partial" in path.name]
        return {
            "events": len(truth),
            "outside outages": len(errors),
            "of those, with room on the disk for a clip": clips,
            "false, in outages": len(false),
            "largest error of a start, s": round(max(errors), 2),
            "memory, MB": (min(memory), max(memory)),
            "descriptors": (min(descriptors), max(descriptors)),
            "temporary files": (min(temporary), max(temporary)),
        }


def soak(folder, faults, seed):
    draws, camera = random.Random(seed), Camera()
    kinds = [KINDS[number % len(KINDS)] for number in range(faults)]
    draws.shuffle(kinds)
    with camera.served() as port:
        run = Soak(folder, camera, port)
        run.launch()
        try:
            run.outages.append((0, time.time() + RECOVERY))
            for kind in kinds:
                time.sleep(draws.uniform(8, 16))
                run.measure()
                run.suffer(kind, draws)
            time.sleep(8)
            ended = time.time()
            run.run.terminate()
            assert run.run.wait(60) == 143
        finally:
            run.run.kill()
            (folder / "log.txt").write_bytes(b"".join(run.said))
    return run.check(ended)


if __name__ == "__main__":
    faults, seed = [*map(int, sys.argv[1:]), *(50, 0)[len(sys.argv) - 1 :]]
    print("in", place := Path(tempfile.mkdtemp(prefix="bgcli-soak-")))
    for name, figure in soak(place, faults, seed).items():
        print(f"{name}: {figure}")
