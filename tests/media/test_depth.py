"""Data of more than 8 bits, stacks with several axes, and HDR."""

import logging
import os
import threading

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import bgcli
from bgcli import UsageError
from bgcli.media import open_video, reopen
from bgcli.media.levels import choose_range
from tests.footage import clip, decode, ffmpeg, rows

SCENE = cv2.resize(np.random.default_rng(0).random((6, 8)), (96, 72))


def recording(base, span, lift, noise):
    """A body crosses from 2.0 s to 3.2 s."""
    frames = np.tile(base + span * SCENE, (100, 1, 1))
    for number in range(50, 80):
        frames[number, 40:52, (number - 50) * 2 : (number - 50) * 2 + 12] = base + span + lift
    return frames + np.random.default_rng(1).normal(0, noise, frames.shape)


def read(source, **options):
    return np.array([frame for _, frame in bgcli.frames(source, **options)])


def check_one_event(source, tmp_path):
    bgcli.run(source, events=tmp_path / "e.csv")
    found = [(event["start"], event["end"]) for event in rows(tmp_path / "e.csv")]
    assert found == [pytest.approx((2.0, 3.2), abs=0.2)]


def as_video(path, frames, pixel_format, *codec):
    raw = ["-f", "rawvideo", "-pix_fmt", pixel_format, "-s", "96x72", "-i", "pipe:0"]
    ffmpeg(*raw, *codec, path, stdin=np.uint16(frames).tobytes())
    return path


THERMAL = recording(7700, 200, 60, 3)


@pytest.mark.parametrize(
    "frames",
    [
        np.uint16(recording(3200, 24000, 12000, 160)),
        np.uint16(recording(200, 1500, 700, 10)),
        np.uint16(THERMAL),
        np.int16(THERMAL - 9000),
        np.float32(recording(15, 8, 2, 0.05)),
        np.float64(recording(1e-6, 1e-6, 5e-7, 1e-8)),
        np.uint16(recording(500, 0, 60, 4)),
        np.uint16(np.stack([THERMAL / 4] * 3, -1)),
    ],
    ids=["16", "12", "thermal", "signed", "celsius", "tiny", "flat", "colour"],
)
def test_deep_stacks_keep_a_faint_body(tmp_path, frames):
    tifffile.imwrite(tmp_path / "a.tif", frames)
    check_one_event(tmp_path / "a.tif", tmp_path)


def test_hot_pixels_nan_and_drift_do_not_hide_it(tmp_path):
    frames = np.float32(THERMAL + np.linspace(0, 30, 100)[:, None, None])
    frames[:, 5, 5], frames[:, 9, 9], frames[:, :3], frames[:, 20, 20] = 65535, 0, np.nan, np.inf
    tifffile.imwrite(tmp_path / "a.tif", frames)
    check_one_event(tmp_path / "a.tif", tmp_path)


@pytest.mark.parametrize("form", ["png", "colour png", "colour tif", "lzw", "ffv1", "nut", "h264"])
def test_each_form_of_deep_data_is_scaled_alike(tmp_path, form):
    values = np.uint16(THERMAL - 7400)
    tifffile.imwrite(tmp_path / "a.tif", values)
    (source := tmp_path / "frames").mkdir()
    if form == "lzw":
        first, *rest = map(Image.fromarray, values)
        first.save(
            source := tmp_path / "b.tif", save_all=True, append_images=rest, compression="tiff_lzw"
        )
    elif form == "ffv1":
        source = as_video(tmp_path / "a.mkv", values, "gray16le", "-c:v", "ffv1")
    elif form == "nut":
        source = as_video(tmp_path / "a.nut", values, "gray12le", "-c:v", "rawvideo")
    elif form == "h264":
        source = as_video(tmp_path / "a.mp4", values, "gray10le", "-qp", 0)
    else:
        for number, frame in enumerate(values):
            pixels = np.dstack([frame] * 3) if "colour" in form else frame
            cv2.imwrite(str(source / f"{number}.{form[-3:]}"), pixels, [259, 8] * ("tif" in form))
    assert np.abs(read(source).astype(int) - read(tmp_path / "a.tif")).max() <= 6


def test_the_range_is_named_once_and_can_be_given(tmp_path, caplog):
    caplog.set_level(logging.INFO, "bgcli")
    tifffile.imwrite(tmp_path / "a.tif", np.uint16(THERMAL))
    with open_video(tmp_path / "a.tif", start=3) as video, reopen(video.info, start=0) as again:
        list(video.batches())
        whole = np.concatenate([batch.frames for batch in again.batches()])
    (note,) = caplog.messages
    assert np.array_equal(whole, read(tmp_path / "a.tif", value_range=note.split()[-1]))
    given = read(tmp_path / "a.tif", value_range=(7700, 7955), grey=True)
    assert np.array_equal(given, (np.uint16(THERMAL).astype(int) - 7700).clip(0, 255))
    with pytest.raises(UsageError, match="--range must be LOW,HIGH"):
        bgcli.run(tmp_path / "a.tif", range="5,5")


@pytest.mark.parametrize("factor", [1, 257])
def test_labels_are_never_stretched(tmp_path, factor):
    labels = np.zeros((3, 20, 20), np.uint16)
    labels[:, :2], labels[:, 2] = 85, 170
    tifffile.imwrite(tmp_path / "a.tif", labels * factor, photometric="minisblack")
    assert np.array_equal(read(tmp_path / "a.tif", grey=True, value_range="stored"), labels)


def test_any_data_gets_a_usable_range():
    draws = np.random.default_rng(2)
    for _ in range(200):
        kind = draws.choice([np.uint16, np.int32, np.float32])
        spread = draws.choice([0, 10.0 ** draws.integers(-6, 4)])
        frames = kind(np.abs(draws.normal(draws.integers(0, 3) * 5000, spread, (3, 6, 6))))
        low, high = scaled = choose_range(frames, "auto")
        assert low < high and low <= np.median(frames) <= high
        assert (np.diff(scaled.to_bytes(np.sort(frames, None)).astype(int)) >= 0).all()


def test_ordinary_ten_bit_video_is_not_stretched(tmp_path):
    dim = ["-i", clip("short.mp4"), "-vf", "lutyuv=y=val/8+16", "-qp", 0, "-pix_fmt"]
    ffmpeg(*dim, "yuv420p", tmp_path / "8.mp4")
    ffmpeg(*dim, "yuv420p10le", tmp_path / "10.mp4")
    assert (
        np.abs(
            read(tmp_path / "10.mp4", grey=True).astype(int) - read(tmp_path / "8.mp4", grey=True)
        ).max()
        <= 2
    )


def test_a_deep_stream_is_scaled_and_followed_when_it_drifts(tmp_path):
    drifted = np.concatenate([THERMAL[:30], THERMAL[:30] + 2000])
    content = as_video(tmp_path / "a.mkv", drifted, "gray16le", "-c:v", "ffv1").read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
    frames = read(pipe, grey=True).astype(int)
    assert np.ptp(frames[0]) > 80 and np.abs(frames[-1] - frames[29]).max() < 5


@pytest.mark.parametrize(
    "layout", [{"imagej": True}, {"ome": True}, {"imagej": True, "truncate": True}]
)
@pytest.mark.parametrize("axes", ["TYX", "TCYX", "TZYX", "TZCYX"])
def test_only_time_is_taken_for_time(tmp_path, layout, axes):
    sizes = {"T": 5, "Z": 3, "C": 2, "Y": 6, "X": 8}
    t, z, c = np.indices(list(sizes.values()))[:3]
    values = np.uint8(10 * t + z + 100 * c)[tuple(slice(None) if a in axes else 0 for a in sizes)]
    tifffile.imwrite(
        tmp_path / "a.tif", values, metadata={"axes": axes}, photometric="minisblack", **layout
    )
    red = 10 * np.arange(5) + 2 * ("Z" in axes)
    expected = [0 * red, red + 100, red] if "C" in axes else [red] * 3
    assert np.array_equal(read(tmp_path / "a.tif")[:, 0, 0].T, expected)


def test_slices_alone_are_no_recording(tmp_path):
    values = np.zeros((5, 6, 8), np.uint8)
    tifffile.imwrite(tmp_path / "z.tif", values, imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(UsageError, match=r"slices and no time axis.*--fps"):
        read(tmp_path / "z.tif")
    assert len(read(tmp_path / "z.tif", fps=10)) == 5
    tifffile.imwrite(
        tmp_path / "plain.tif", values, imagej=True, metadata={"axes": "ZYX", "hyperstack": False}
    )
    assert len(read(tmp_path / "plain.tif")) == 5


@pytest.mark.parametrize("how", ["appended", "one series", "lzw"])
def test_a_long_stack_is_opened_once(tmp_path, monkeypatch, how):
    values = np.uint8(np.arange(200)[:, None, None] + np.zeros((6, 8)))
    if how == "lzw":
        cv2.imwritemulti(str(tmp_path / "a.tif"), list(values))
    else:
        with tifffile.TiffWriter(tmp_path / "a.tif") as file:
            for part in values if how == "appended" else [values]:
                file.write(part, compression="zlib")
    opened, open_image = [], Image.open
    monkeypatch.setattr(Image, "open", lambda *a, **k: opened.append(a) or open_image(*a, **k))
    assert np.array_equal(read((tmp_path / "a.tif").rename(tmp_path / "a.dat"), grey=True), values)
    assert len(opened) <= 1


def test_a_stack_that_is_cut_short_is_damaged(tmp_path):
    for options in ({}, {"compression": "zlib"}, {"imagej": True, "truncate": True}):
        tifffile.imwrite(
            tmp_path / "a.tif", np.uint16(THERMAL), metadata={"axes": "TYX"}, **options
        )
        content = (tmp_path / "a.tif").read_bytes()
        (tmp_path / "a.tif").write_bytes(content[: len(content) // 2])
        with open_video(tmp_path / "a.tif") as video:
            assert 0 < sum(map(len, video.batches())) < 100 and video.damage


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_looks_like_its_ordinary_original(tmp_path, transfer):
    soft = "format=gbrp,lutrgb=r=val/2+30:g=val/2+30:b=val/2+30"
    soft += ",scale=out_color_matrix=bt709,format=yuv420p"
    tags = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
    ffmpeg(
        "-i",
        clip("short.mp4"),
        "-frames:v",
        1,
        "-vf",
        f"{soft},{tags}",
        "-qp",
        0,
        tmp_path / "sdr.mp4",
    )
    to_hdr = f"zscale=p=bt2020:m=bt2020nc:t={transfer}:npl=203,format=yuv420p10le"
    ffmpeg("-i", tmp_path / "sdr.mp4", "-vf", to_hdr, "-qp", 0, tmp_path / "hdr.mp4")
    original = read(tmp_path / "sdr.mp4").astype(int)
    pale = np.abs(decode(tmp_path / "hdr.mp4", "bgr24")[1] - original).mean()
    assert np.abs(read(tmp_path / "hdr.mp4") - original).mean() < pale / 2


@pytest.mark.parametrize("animal", ["cat", "hedgehog", "rat"])
def test_real_thermal_animals_are_found(tmp_path, data, animal):
    assert bgcli.run(data / f"events/thermal16_{animal}.tif", events=tmp_path / "e.csv").events
