"""Checks what bgcli needs on this machine, and names the remedy for each part that is missing."""

import importlib.metadata
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bgcli.compiler.llvm.cache import cache_folder, why_unwritable
from bgcli.devices import available_cores, get_device
from bgcli.devices.choice import CudaUnavailable, check_cupy, check_driver
from bgcli.errors import BgcliError
from bgcli.matting.runtime import GPU_WHEEL
from bgcli.media import open_video
from bgcli.media.writing.ffmpeg import ffmpeg_path

MEND_FFMPEG = "reinstall imageio-ffmpeg, or set IMAGEIO_FFMPEG_EXE to an ffmpeg with libx264"


class Finding(NamedTuple):
    part: str
    detail: str
    remedy: str = ""
    """Empty when all is well."""


def diagnose() -> list[Finding]:
    cpu = Finding("cpu", f"{get_device('cpu').hardware()}, {available_cores()} cores")
    return [_ffmpeg(), cpu, *_cuda(), _onnxruntime(), _cache()]


def _ffmpeg() -> Finding:
    try:
        command = [ffmpeg_path(), "-nostdin", "-encoders"]
        answer = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    except (BgcliError, OSError, subprocess.SubprocessError) as error:
        return Finding("ffmpeg", f"does not run: {str(error).split(';')[0]}", MEND_FFMPEG)
    found = f"{answer.stderr.split(' Copyright')[0][:60]} at {command[0]}"
    if "libx264" not in answer.stdout:
        return Finding("ffmpeg", f"{found} has no libx264", MEND_FFMPEG)
    return Finding("ffmpeg", found)


def _cuda() -> list[Finding]:
    def cupy() -> str:
        check_cupy()
        names = importlib.metadata.packages_distributions().get("cupy", [])
        return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)

    def driver() -> str:
        check_driver()
        return "found"

    findings = []
    for part, check in (
        ("cupy", cupy),
        ("driver", driver),
        ("card", lambda: get_device("cuda").hardware()),
    ):
        try:
            findings.append(Finding(part, check()))
        except CudaUnavailable as missing:
            findings.append(Finding(part, missing.cause, missing.remedy))
    return findings if findings[-1].remedy else [*findings, _card_decoder()]


def _card_decoder() -> Finding:
    """Try `--decoder cuda` on a made-up clip."""
    import av

    with tempfile.TemporaryDirectory() as folder:
        with av.open(path := Path(folder, "trial.mp4"), "w") as clip:
            stream = clip.add_stream("libx264", 25, width=320, height=240)
            picture = av.VideoFrame.from_ndarray(np.zeros((360, 320), np.uint8), "yuv420p")
            clip.mux(stream.encode(picture) + stream.encode())
        with open_video(path, card=get_device("cuda")) as video:
            planes = next(video.batches(planes=True)).planes
    if planes and not planes[0].is_on_host:
        return Finding("decoder", "the card decodes H.264")
    remedy = "install the driver's video libraries, or leave out --decoder cuda"
    return Finding("decoder", "the card does not decode H.264", remedy)


def _onnxruntime() -> Finding:
    wheels = sorted(set(importlib.metadata.packages_distributions().get("onnxruntime", [])))
    found = " and ".join(f"{name} {importlib.metadata.version(name)}" for name in wheels)
    if not wheels:
        return Finding("onnxruntime", "not installed, and matte needs it", "install onnxruntime")
    if len(wheels) > 1:
        remedy = f"uninstall both, then install onnxruntime or, for a card, {GPU_WHEEL}"
        return Finding("onnxruntime", f"{found} overwrite each other's files", remedy)
    return Finding("onnxruntime", found)


def _cache() -> Finding:
    folder = cache_folder()
    if cause := why_unwritable(folder):
        detail = f"cannot write {folder} ({cause}), so every run compiles"
        return Finding("cache", detail, "set BGCLI_CACHE_DIR to a writable folder")
    return Finding("cache", f"{folder}, {sum(1 for _ in folder.iterdir())} kernels")
