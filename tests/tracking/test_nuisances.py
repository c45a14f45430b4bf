"""Whole runs on footage that fools a count of changed pixels."""

import functools
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import bgcli
from tests.footage import draw, ffmpeg, rows

PRESETS = [None, "scan", "night"]


@functools.cache
def room():
    noise = np.random.default_rng(0).normal(0, 1, (180, 240, 3))
    return 120 + 150 * ndimage.gaussian_filter(noise, (2, 2, 1))


def film(folder, frames, *options):
    random = np.random.default_rng(1)
    frames = np.uint8([(each + random.normal(0, 2, each.shape)).clip(0, 255) for each in frames])
    encoding = ["-pix_fmt", "yuv420p", "-preset", "veryfast", *(options or ("-crf", 20))]
    ffmpeg("-i", draw(folder / "raw.mkv", frames), *encoding, folder / "film.mp4")
    return folder / "film.mp4"


def flicker(number):
    bands = np.sin(2 * np.pi * (np.arange(180)[:, None, None] / 60 + number / 40))
    return room() * (1 + 0.1 * bands * (number >= 75))


def clock(number):
    picture = Image.fromarray(np.uint8(room().clip(0, 255)))
    text, font = f"22:13:{55 + number // 25:02}", ImageFont.load_default(14)
    ImageDraw.Draw(picture).text((6, 6), text, "white", font, stroke_width=1, stroke_fill="black")
    return np.asarray(picture)


def night_noise(number):
    return 0.3 * room() + np.random.default_rng(number).normal(0, 8, (180, 240, 1))


@pytest.mark.parametrize(
    ("scene", "options"),
    [(flicker, ()), (clock, ()), (night_noise, ("-b:v", "60k", "-g", 50, "-bf", 0))],
    ids=["rolling bands", "a burnt-in clock", "key frames of night noise"],
)
def test_no_event_with_any_preset(tmp_path, scene, options):
    source = film(tmp_path, map(scene, range(200)), *options)
    for preset in PRESETS:
        assert bgcli.run(source, config=preset, events=tmp_path / "e.csv").events == 0, preset


def test_visits_in_a_time_lapse_with_any_preset(tmp_path):
    frames = np.array([room()] * 100)
    frames[[40, 70, 71], 100:115, 150:172] = 0, 0, 255
    source = tmp_path / "visits.avi"
    ffmpeg("-i", film(tmp_path, frames), "-c:v", "mjpeg", "-q:v", 3, source)
    for preset in PRESETS:
        bgcli.run(source, config=preset, pad=0, max_gap=1, events=tmp_path / "e.csv")
        assert [row["start"] for row in rows(tmp_path / "e.csv")] == [1.6, 2.8], preset


@pytest.mark.parametrize("subjects", [None, 1])
def test_moved_bedding_is_no_mouse(tmp_path, subjects):
    def frames():
        bedding, (y, x) = room().copy(), np.mgrid[:180, :240]
        for number in range(250):
            angle = (number if number < 150 else max(150, number - 50)) / 30
            column, row = int(120 + 80 * np.cos(angle)), int(90 + 55 * np.sin(angle))
            if number in (30, 70, 110):
                bedding[row - 9 : row + 9, column - 9 : column + 9] = room()[:18, :18] + 25
            yield np.where((np.hypot(x - column, y - row) < 13)[..., None], 30, bedding)

    result = bgcli.run(film(tmp_path, frames()), subjects=subjects, objects=tmp_path / "o.csv")
    assert result.tracks == 1 and len(rows(tmp_path / "o.csv")) == 250


def test_a_blizzard_of_blobs_takes_little_memory(tmp_path, caplog):
    frames = np.random.default_rng(0).integers(96, 160, (8, 180, 320, 1), np.uint8)
    source = draw(tmp_path / "noise.mkv", frames.repeat(2, 1).repeat(2, 2).repeat(3, 3))
    tracemalloc.start()
    try:
        bgcli.run(source, algo="mog2", objects=tmp_path / "o.csv")
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()
    assert "only the largest are followed" in caplog.text
