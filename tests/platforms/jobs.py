"""The main jobs as a user runs them: python -m tests.platforms.jobs FOLDER [EXPECTED]

EXPECTED is the folder that this wrote on another platform. Its inputs are used, and its masks and
records must come out again. This needs nothing but bgcli's own dependencies.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from imageio_ffmpeg import get_ffmpeg_exe

import bgcli
from bgcli.compiler.llvm.cache import cache_folder
from bgcli.jobs.run.settings import OUTPUTS
from bgcli.models import METHODS

ROOT = Path(__file__).resolve().parents[2]
BGCLI = [sys.executable, "-m", "bgcli"]
PATIENCE = 1800  # seconds for one command, which under emulation may have to compile
CLIP = "footage/é猫 1.mp4"
EVERY_OUTPUT = {
    "out": "mask.mp4",
    "overlay": "overlay.mp4",
    "cutout": "cutout.mkv",
    "background": "background.png",
    "objects": "objects.csv",
    "events": "events.jsonl",
    "activity": "activity.csv",
    "starts": "starts.csv",
    "tracks": "tracks.csv",
    "crossings": "crossings.csv",
    "counts": "counts.csv",
    "mot": "mot.txt",
    "clips": "clips",
    "review": "review",
    "reel": "reel.mp4",
    "heat-map": "heat.png",
    "save-model": "model.npz",
    "index": "index.db",
}
EXACT_PICTURES = (
    "mask.mp4",
    "live.mkv",
    "alpha.mkv",
    "large.mkv",
    "mog2.mkv",
    "batch/2.mkv",
    "long.mkv",
)
EXACT_TEXTS = (
    "objects.csv",
    "events.jsonl",
    "activity.csv",
    "tracks.csv",
    "crossings.csv",
    "batch/2.csv",
    "piped.csv",
    "long.csv",
)


def make_inputs():
    def ffmpeg(*arguments):
        subprocess.run([get_ffmpeg_exe(), "-nostdin", "-v", "error", *arguments], check=True)

    Path("footage").mkdir()
    street = "-i", ROOT / "samples/street.mp4"
    ffmpeg(*street, "-f", "lavfi", "-i", "sine", "-t", "3", "-s", "160x120", "-g", "25", CLIP)
    ffmpeg("-i", CLIP, "-c", "copy", "footage/2.mkv")
    ffmpeg("-i", CLIP, "-c:v", "ffv1", "-pix_fmt", "bgr0", "-an", "colours.mkv")
    ffmpeg("-i", CLIP, "-frames:v", "1", "footage/plate.png")
    ffmpeg(*street, "-vf", "select='not(mod(n,8))'", "-t", "3", "-s", "720x540", "large.mp4")
    ffmpeg(
        "-stream_loop", "45", *street, "-t", "280", "-r", "5", "-s", "96x72", "-g", "10", "long.mp4"
    )


def command(*arguments, status=0, **options):
    # No pipe for the messages, since Wine's desktop would inherit it and keep it open.
    with Path("messages.txt").open("wb") as file:
        line = [*BGCLI, *arguments]
        done = subprocess.run(
            line, stdout=subprocess.PIPE, stderr=file, timeout=PATIENCE, **options
        )
    said = Path("messages.txt").read_text("utf-8")
    assert done.returncode == status and "Traceback" not in said, (line, done.returncode, said)
    return done.stdout


def every_output():
    assert {option.replace("-", "_") for option in EVERY_OUTPUT} == set(OUTPUTS)
    flags = [f"--{option}={name}" for option, name in EVERY_OUTPUT.items()]
    flags += "--line=middle=25%,0,25%,100%", "--draw=mask,boxes,time", "--json", "--overwrite"
    for _ in range(2):  # the second replaces what the first wrote
        result = json.loads(command("run", CLIP, *flags))
        assert result["frames"] == 75 and result["events"] and result["tracks"], result
    for name in ("overlay.mp4", "cutout.mkv", "background.png", "clips/event-0001.mp4"):
        assert len(pictures(name)), name
    assert len(pictures("reel.mp4")) and Path("review/index.html").stat().st_size
    assert bgcli.load("model.npz").background().shape == (120, 160, 3)


def large_frames():
    command("run", "large.mp4", "--out=large.mkv", "--threads=2")
    command("run", CLIP, "--algo=mog2", "--out=mog2.mkv")


def every_method():
    frames = pictures("colours.mkv")[:40]
    masks = {}
    for name in METHODS:
        quick = {"initialization_frames": 5} if name == "gmg" else {}
        masks[name] = bgcli.create(name, device="cpu", **quick).apply_batch(frames)
        assert masks[name].any(), name
    np.savez("methods.npz", **masks)
    if os.name == "nt":  # a large stack frame calls this, so it has been found
        assert any(b"__chkstk" in code.read_bytes() for code in cache_folder().iterdir())


def batch():
    inputs = ["footage/*.m*"] if os.name == "nt" else ["footage"]  # bgcli expands it there
    line = "batch", *inputs, "--out-dir=batch", "--out={stem}.mkv", "--events={stem}.csv"
    for skipped in (0, 2):
        summary = json.loads(command(*line, "--jobs=2", "--json"))
        assert (summary["ok"], summary["skipped"]) == (2, skipped), summary


def pieces():
    """Two workers measure it, and its index answers."""
    command(
        "run", "long.mp4", "--jobs=2", "--out=long.mkv", "--objects=long.csv", "--index=long.db"
    )
    assert command("run", "long.db", "--objects=-") == Path("long.csv").read_bytes()
    assert len(pictures("long.mkv")) == 1400 and records(Path("long.csv"))


def live_pipe():
    line = "run", "-", "--no-drop", "--out=live.mkv", "--clips=live", "--events=-"
    Path("piped.csv").write_bytes(command(*line, input=Path("footage/2.mkv").read_bytes()))
    assert len(pictures("live.mkv")) == 75 and len(pictures("live/event-0001.mp4"))


def live_restart():
    """A run is killed while its pipe is still open, and the same command goes on."""
    line = ["run", "-", "--out=camera.mkv", "--activity=camera.csv", "--clips=camera", "--no-drop"]
    stream, table = Path("footage/2.mkv").read_bytes(), Path("camera.csv")
    with subprocess.Popen([*BGCLI, *line], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        run.stdin.write(stream)
        run.stdin.flush()
        deadline = time.monotonic() + PATIENCE
        while not (table.exists() and len(table.read_bytes().splitlines()) > 10):
            assert run.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        run.kill()
    time.sleep(3)  # for its ffmpeg to end
    kept = len(records(table))
    command(*line, input=stream)
    assert len(records(table)) == kept + 75 and len(pictures("camera.mkv")) == 75


def matte():
    outputs = "--model=none", "--replace=blur", "--out=matte.mp4", "--alpha=alpha.mkv"
    command("matte", "colours.mkv", "--plate=footage/plate.png", "--start=2.5", *outputs)
    assert pictures("alpha.mkv").any() and len(pictures("matte.mp4"))


def refusals():
    command("doctor")
    command("run", "missing.mp4", "--out=never.mp4", status=1)
    command("run", CLIP, f"--out={CLIP}", status=2)
    assert not [path for path in Path().rglob("*") if path.suffix in (".partial", ".pieces")]


def pictures(name):
    return np.stack([frame for _, frame in bgcli.frames(name, grey=name in EXACT_PICTURES)])


def records(path):
    """Without the columns that hold a path or the time of day."""
    text = path.read_bytes().decode()
    assert "\r" not in text, path
    lines = text.splitlines()
    rows = map(json.loads, lines) if path.suffix == ".jsonl" else csv.DictReader(lines)
    return [row | {"file": None, "clock": None} for row in rows]


def differences(expected):
    ours, theirs = np.load("methods.npz"), np.load(expected / "methods.npz")
    pairs = {name: (ours[name], theirs[name]) for name in METHODS}
    for name in EXACT_PICTURES:
        shutil.copy(expected / name, copy := f"expected{Path(name).suffix}")
        grey = np.stack([frame for _, frame in bgcli.frames(copy, grey=True)])
        pairs[name] = pictures(name), grey
    for name, (one, other) in pairs.items():
        if count := np.count_nonzero(one != other):
            yield f"{name}: {count} of {one.size} pixels differ"
    for name in EXACT_TEXTS:
        if records(Path(name)) != records(expected / name):
            yield f"{name} differs"


def main(folder, expected=None):
    expected = expected and Path(expected).resolve()
    os.environ["PYTHONPATH"] = str(ROOT)
    Path(folder).mkdir()
    os.chdir(folder)
    if expected:
        shutil.copytree(expected / "footage", "footage")
        for name in ("large.mp4", "colours.mkv", "long.mp4"):
            shutil.copy(expected / name, ".")
    else:
        make_inputs()
    runs = every_output, large_frames, every_method, batch, pieces, live_pipe, live_restart
    for job in *runs, matte, refusals:
        began = time.perf_counter()
        job()
        print(
            f"{sys.platform}: {job.__name__} ran in {time.perf_counter() - began:.0f} s", flush=True
        )
    if expected:
        if found := list(differences(expected)):
            sys.exit("\n".join(found))
        print("Masks and records are equal.")


if __name__ == "__main__":
    main(*sys.argv[1:])
