import platform
from functools import partial

import numpy as np
import pytest

from bgcli.devices import get_device
from bgcli.image import yuv as planes
from bgcli.media import open_video
from tests.footage import decode, ffmpeg

X264 = "-c:v libx264 -preset ultrafast -qp 0"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="ffmpeg converts elsewhere")
@pytest.mark.parametrize(
    ("tags", "encoder", "converted"),
    [
        ("colorspace=unknown", X264, True),
        ("colorspace=bt709", X264, True),
        ("colorspace=bt709:range=pc", X264, True),
        ("colorspace=bt470bg:range=pc", X264, True),
        ("colorspace=smpte170m:color_primaries=bt709:field_mode=tff", X264, True),
        ("colorspace=bt709:range=pc", "-c:v ffv1", True),
        ("colorspace=bt2020nc", X264, False),
        ("colorspace=bt709", f"{X264} -pix_fmt yuv420p10le", False),
    ],
)
def test_frames_equal_ffmpegs_own(tmp_path, monkeypatch, tags, encoder, converted):
    monkeypatch.setattr(planes, "SMALLEST", 0)
    calls, convert = [], planes.convert
    monkeypatch.setattr(planes, "convert", lambda *given: calls.append(convert(*given)))
    noise = np.random.default_rng(0).integers(0, 256, 328 * 242 * 3, np.uint8).tobytes()
    raw = ["-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", "328x242", "-i", "pipe:0"]
    ffmpeg(*raw, "-vf", f"setparams={tags}", *encoder.split(), tmp_path / "a.mkv", stdin=noise)
    converter = partial(planes.plane_converter, get_device("cpu", 1))
    with open_video(tmp_path / "a.mkv", converter=converter) as video:
        (batch,) = video.batches()
    assert np.array_equal(batch.frames, decode(tmp_path / "a.mkv", "bgr24")[1])
    assert bool(calls) == converted
