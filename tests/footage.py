"""Small clips made on demand, and ffmpeg as an independent reader of what we write."""

import csv
import functools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from bgcli.cli.app import execute

BGCLI = [sys.executable, "-m", "bgcli"]
_FOLDER = tempfile.TemporaryDirectory(prefix="bgcli-tests-")
_BARS = "-f lavfi -i smptebars=s=160x120:r=25:d=8"
_EXACT = "-qp 0 -preset ultrafast -pix_fmt yuv420p"
# In box.mp4, a 20x20 square enters at 5 s on row 30 and moves right at 2 pixels a frame.
_RECIPES = {
    "still.mp4": f"{_BARS} {_EXACT}",
    "box.mp4": f"{_BARS} -f lavfi -i color=0xFF8000:s=20x20:r=25:d=8 "
    f"-filter_complex \"overlay=x='(t-5)*50-20':y=30\" {_EXACT}",
    "short.mp4": f"-i <box.mp4> -ss 4.8 -t 1 {_EXACT}",
    "faststart.mp4": "-i <box.mp4> -g 25 -movflags +faststart",
    "noisy.mp4": "-i <box.mp4> -vf noise=alls=12:allf=t -preset veryfast -crf 30 -g 25",
    "uneven.mp4": "-i <box.mp4> -vf \"select='lt(n,50)+not(mod(n,5))'\" "
    "-fps_mode passthrough -qp 0",
    "grainy.mp4": "-i <box.mp4> -vf noise=c0s=12:c0f=t -preset veryfast -g 50",
    "rotated.mp4": "-display_rotation 90 -i <box.mp4> -c copy",
    "odd.mkv": "-i <box.mp4> -vf format=yuv444p,crop=159:119,setsar=12/11 -c:v ffv1",
    "light.mp4": f"-i <still.mp4> -vf \"eq=brightness=0.3:enable='gte(t,5)'\" {_EXACT}",
    "box.ts": "-i <box.mp4> -c:v libx264 -g 25 -preset veryfast -qp 10",
    "larger.ts": "-i <box.mp4> -s 320x240 -qp 10 -c:v libx264 -output_ts_offset 8.08",
    "box.mkv": "-i <faststart.mp4> -c copy",
    "sound.wav": "-f lavfi -i sine=d=1",
}
# These are silent but for a beep from 5 s to 6 s.
_BEEP = "-f lavfi -i \"aevalsrc='sin(3000*t)*between(t,5,6)/2':d=8:s=16000\""
_RECIPES |= {
    "beep.mp4": f"-i <faststart.mp4> {_BEEP} -c:v copy -c:a aac",
    "beep.mkv": f"-i <box.mp4> {_BEEP} -c:v ffv1 -c:a pcm_alaw",
    "beep.ts": f"-i <box.ts> {_BEEP} -c:v copy -c:a mp2",
    "beep.avi": f"-i <box.mp4> {_BEEP} -c:v mpeg4 -q:v 2 -c:a pcm_s16le",
}


def get_ffmpeg_exe():
    return pytest.importorskip("imageio_ffmpeg").get_ffmpeg_exe()


def ffmpeg(*arguments, stdin=None):
    command = [get_ffmpeg_exe(), "-nostdin", "-y", "-v", "error", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


@functools.cache
def clip(name):
    path = Path(_FOLDER.name, name)
    words = shlex.split(_RECIPES[name])
    ffmpeg(*(clip(word[1:-1]) if word[0] == "<" else word for word in words), path)
    return path


def draw(path, frames, rate=25):
    """A lossless video of (T, H, W, 3) frames."""
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", size, "-r", rate, "-i", "pipe:0"]
    ffmpeg(*raw, "-c:v", "ffv1", path, stdin=frames.tobytes())
    return path


def decode(path, pixel_format="gray", options=()):
    """Times and frames."""
    command = [get_ffmpeg_exe(), "-nostdin", "-copyts", *options, "-i", f"file:{path}"]
    command += ["-map", "0:V:0", "-vf", "showinfo=checksum=0", "-fps_mode", "passthrough"]
    command += ["-pix_fmt", pixel_format, "-f", "rawvideo", "-"]
    done = subprocess.run(command, capture_output=True, check=True)
    log = done.stderr.decode(errors="replace")
    times = np.array(re.findall(r"pts_time:(\S+)", log), float)
    width, height = map(int, re.search(r" s:(\d+)x(\d+)", log).groups())
    frames = np.frombuffer(done.stdout, np.uint8).reshape(len(times), height, width, -1)
    return times, frames[..., 0] if pixel_format == "gray" else frames


def describe(path):
    done = subprocess.run([get_ffmpeg_exe(), "-i", f"file:{path}"], capture_output=True, text=True)
    return done.stderr


def beep_times(path):
    """When the sound is first and last loud."""
    padded = ["-af", "aresample=8000:async=1:first_pts=0", "-ac", 1, "-f", "f32le", "-"]
    samples = np.frombuffer(ffmpeg("-copyts", "-i", path, *padded), np.float32)
    return tuple(np.flatnonzero(np.abs(samples) > 0.2)[[0, -1]] / 8000)


def bgcli(*arguments):
    """Run a command in this process, and return its exit status."""
    return execute([str(argument) for argument in arguments])


def start(*arguments, **options):
    command = [*BGCLI, *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, **options)


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return [{key: _number(value) for key, value in row.items()} for row in csv.DictReader(file)]


def _number(text):
    try:
        return float(text)
    except (TypeError, ValueError):
        return text


def listing(folder):
    """Every file and folder below, hidden ones too."""
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def with_bgcli_on_path(**variables):
    return {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        **variables,
    }
