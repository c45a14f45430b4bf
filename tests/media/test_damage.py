"""Every frame that can be decoded is, and every loss is said."""

import struct

import av
import numpy as np
import pytest
import tifffile

import bgcli
from bgcli.media import open_video, read_image
from bgcli.media.reading import reader
from tests.footage import bgcli as command
from tests.footage import clip, decode, ffmpeg
from tests.media.test_reading import read

H265 = "-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:keyint=25"


def transport(*options, source="box.ts"):
    return ffmpeg("-i", clip(source), "-c", "copy", *options, "-f", "mpegts", "-")


def spoil(path, number):
    """Make the length of one packet's first unit absurd."""
    with av.open(path) as container:
        place = [packet.pos for packet in container.demux(video=0)][number]
    with path.open("r+b") as file:
        file.seek(place)
        file.write(b"\x7f\xff\xff\xff")
    return path


@pytest.mark.parametrize(
    "other",
    [
        ["-mpegts_start_pid", 0x300],
        ["-mpegts_start_pid", 0x300, "-mpegts_pmt_start_pid", 0x1100],
        ["-mpegts_start_pid", 0x300, "-mpegts_service_id", 7, "-mpegts_pmt_start_pid", 0x1100],
        ["-map", "0:a", "-map", "0:v", "-mpegts_start_pid", 0x300],
    ],
    ids=["stream", "table", "programme", "sound first"],
)
@pytest.mark.parametrize("order", ["aba", "ab", "abab"])
def test_joined_transport_streams_are_read_whole(tmp_path, other, order):
    parts = {"a": transport(), "b": transport(*other, source="beep.ts")}
    (tmp_path / "a.ts").write_bytes(b"".join(parts[each] for each in order))
    video, numbers, times, frames = read(tmp_path / "a.ts")
    assert times == pytest.approx(np.arange(200 * len(order)) / 25) and not video.damage
    assert np.array_equal(frames[200:400], frames[:200])
    assert read(tmp_path / "a.ts", start=13, end=17)[1].tolist() == numbers[325:425].tolist()


def test_a_joined_part_that_cannot_be_read_is_said(tmp_path):
    other = "-c:v", "mpeg2video", "-mpegts_start_pid", 0x300, "-mpegts_pmt_start_pid", 0x1100
    (tmp_path / "a.ts").write_bytes(transport() + transport(*other))
    assert "another codec" in read(tmp_path / "a.ts")[0].damage[0]


def test_a_broadcasts_other_programme_is_left_alone(tmp_path):
    inputs = "-t", 4, "-i", clip("box.ts"), "-i", clip("larger.ts"), "-map", 0, "-map", 1
    ffmpeg(*inputs, "-c", "copy", "-program", "st=0", "-program", "st=1", tmp_path / "a.ts")
    video, _, times, _ = read(tmp_path / "a.ts")
    assert len(times) < 110 and not video.damage


@pytest.mark.parametrize("options", [[], ["-mpegts_m2ts_mode", 1], ["-f", "vob"]], ids=str)
def test_an_mpeg_stream_that_is_cut_within_a_packet_is_damaged(tmp_path, options):
    path = tmp_path / "a.ts"
    ffmpeg("-i", clip("noisy.mp4"), "-t", 2, "-c:v", "libx264", *options, path)
    assert not read(path)[0].damage
    with av.open(path) as container:  # no picture is cut, so no decoder can tell
        place = [packet.pos for packet in container.demux(video=0) if packet.pos][-3]
    path.write_bytes(path.read_bytes()[: place + 30])
    assert read(path)[0].damage


def test_packets_lost_from_a_transport_stream_are_said(tmp_path):
    path = tmp_path / "a.ts"
    ffmpeg("-i", clip("still.mp4"), "-t", 2, "-c:v", "mpeg2video", "-g", 50, path)
    with av.open(path) as container:
        places = [packet.pos for packet in container.demux(video=0)]
    content = path.read_bytes()
    path.write_bytes(content[: places[20]] + content[places[23] :])
    assert "missing" in read(path)[0].damage[0]


def test_frames_that_an_avi_lists_and_lacks_are_said(tmp_path):
    ffmpeg("-i", clip("short.mp4"), "-c:v", "mjpeg", tmp_path / "a.avi")
    with av.open(tmp_path / "a.avi") as container:
        places = [packet.pos for packet in container.demux(video=0)]
    content = bytearray((tmp_path / "a.avi").read_bytes())
    content[places[10] - 8 : places[13] - 8] = bytes(places[13] - places[10])
    (tmp_path / "a.avi").write_bytes(content)
    assert "22 of about 25" in read(tmp_path / "a.avi")[0].damage[0]


@pytest.mark.parametrize("number", [45, 50, 57, 59])
def test_threads_cost_no_frames_behind_a_bad_packet(tmp_path, number):
    ffmpeg("-i", clip("noisy.mp4"), "-frames", 60, "-bf", 0, "-g", 30, tmp_path / "a.mp4")
    path = spoil(tmp_path / "a.mp4", number)
    alone, *_, frames = read(path, threads=1)
    assert len(frames) == 59 and alone.damage
    for threads in 8, 16:
        video, _, times, _ = read(path, threads=threads)
        assert len(times) == 59 and video.damage


@pytest.fixture
def damaged_h265(tmp_path):
    """It lacks a picture that others need, which only a decoder's own threads remark on."""
    ffmpeg("-stream_loop", 3, "-i", clip("box.mp4"), *H265, tmp_path / "whole.mkv")
    drop = "-bsf:v", "noise=drop=eq(n\\,781)"
    ffmpeg("-i", tmp_path / "whole.mkv", "-c", "copy", *drop, tmp_path / "a.mkv")
    return tmp_path / "a.mkv"


def test_damage_is_said_while_a_reel_is_made(damaged_h265, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_AHEAD_BYTES", 0)  # as with a camera's large frames
    assert command("run", damaged_h265, "--threads", 2, "--reel", tmp_path / "r.mp4") == 3


@pytest.mark.parametrize("is_first", [True, False])
def test_damage_is_laid_to_the_right_one_of_two_open_videos(damaged_h265, is_first):
    paths = [damaged_h265, damaged_h265.with_name("whole.mkv")][:: 1 if is_first else -1]
    with open_video(paths[0], threads=2) as one, open_video(paths[1], threads=2) as other:
        assert list(zip(one.batches(1), other.batches(1), strict=False))
        for video in one, other:
            list(video.batches())
    assert (bool(one.damage), bool(other.damage)) == (is_first, not is_first)


def test_a_recorders_own_trailer_is_no_damage(tmp_path):
    """HiSilicon's cameras end a file with an index, on which FFmpeg's reader fails."""
    ffmpeg("-i", clip("noisy.mp4"), "-t", 1, "-bf", 0, "-qp", 10, tmp_path / "a.h264")
    content = b"HXVS" + struct.pack("<III", 160, 120, 0)
    with av.open(tmp_path / "a.h264") as container:
        for number, packet in enumerate(each for each in container.demux() if each.size):
            content += b"HXVF" + struct.pack("<III", packet.size, 40 * number, 1) + bytes(packet)
    index = b"HXFI" + struct.pack("<III", 200_000, 1000, 0)
    path = tmp_path / "a.264"
    path.write_bytes(content + index + struct.pack("<II", 16, 0).ljust(200_000, b"\0"))
    video, _, times, _ = read(path)
    assert video.info.header.format == "hxvs" and len(times) == 25 and not video.damage
    path.write_bytes(content.replace(b"HXVF", b"HXV?").replace(b"HXV?", b"HXVF", 12))
    assert read(path)[0].damage


def test_a_cameras_own_file_is_whole(data):
    with open_video(data / "cameras/hisilicon_night_dark.265") as video:
        assert sum(map(len, video.batches(planes=True))) == 175 and not video.damage


def test_ycgco_has_its_colours(tmp_path):
    blue, green, red = colour = np.array([40, 200, 120])
    y, cg, co = (2 * green + red + blue) / 4, (2 * green - red - blue) / 4, (red - blue) / 2
    planes = np.array([y, cg + 128, co + 128], np.uint8).repeat(32 * 32).tobytes()
    tags = "-bsf:v", "h264_metadata=matrix_coefficients=8:video_full_range_flag=1"
    raw = "-f", "rawvideo", "-pix_fmt", "yuv444p", "-s", "32x32", "-i", "-"
    ffmpeg(*raw, "-qp", 0, *tags, tmp_path / "a.mp4", stdin=planes)
    assert np.abs(read(tmp_path / "a.mp4")[3] - colour).max() <= 1


@pytest.mark.parametrize(
    "tag",
    [
        *(f"matrix_coefficients={n}" for n in (3, 8, 10, 14, 17)),
        *("transfer_characteristics=9", "colour_primaries=3"),
    ],
)
def test_no_tag_of_colours_stops_a_run(tmp_path, tag):
    ffmpeg(
        "-i", clip("short.mp4"), "-c", "copy", "-bsf:v", f"h264_metadata={tag}", tmp_path / "a.mp4"
    )
    assert bgcli.run(tmp_path / "a.mp4", algo="mog2", activity=tmp_path / "y.csv").frames == 25


def test_a_crop_on_the_left_is_applied(tmp_path):
    crop = "-bsf:v", "h264_metadata=crop_left=6:crop_top=2"
    ffmpeg("-i", clip("short.mp4"), "-c", "copy", *crop, tmp_path / "a.mp4")
    assert np.array_equal(read(tmp_path / "a.mp4")[3], read(clip("short.mp4"))[3][:, 2:, 6:])
    bgcli.run(tmp_path / "a.mp4", overlay=tmp_path / "o.mp4")
    assert decode(tmp_path / "o.mp4")[1].shape == (25, 118, 154)


def test_a_huge_stack_keeps_its_palette(tmp_path):
    draws = np.random.default_rng(0)
    values, colours = draws.integers(0, 256, (4, 8, 8), np.uint8), draws.integers(0, 256, (3, 256))
    form = {
        "imagej": True,
        "colormap": (colours * 257).astype(np.uint16),
        "metadata": {"axes": "TYX"},
    }
    for is_huge in False, True:
        tifffile.imwrite(tmp_path / "a.tif", values, truncate=is_huge, **form)
        assert np.array_equal(read(tmp_path / "a.tif")[3], colours[::-1].T[values])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["rgb", "palette", "own palettes", "two colours", "separated"])
def test_a_stacks_pages_look_as_they_do_alone(tmp_path, kind, orientation):
    """Pages that are written at one go share their tags' data, which Pillow 13 will not read."""
    draws = np.random.default_rng(0)
    samples = {"rgb": (3,), "separated": (4,)}.get(kind, ())
    values = draws.integers(0, 2 if kind == "two colours" else 256, (5, 6, 8, *samples), np.uint8)
    colours = draws.integers(0, 256, (5, 3, 256), np.uint16) * 257

    def write(path, pages, number, **more):
        form = {"photometric": kind if samples else "palette", "iccprofile": bytes(100)}
        form |= {"extratags": [(274, "H", 1, orientation, False)], "metadata": None}
        if kind == "two colours":
            form |= {"colormap": colours[0], "bitspersample": 1}
        elif not samples:
            form |= {"colormap": colours[number * (kind == "own palettes")]}
        tifffile.imwrite(path, pages, **form, **more)

    for number, page in enumerate(values):
        write(tmp_path / f"{number}.tif", page, number, compression="lzw" if samples else None)
        if kind == "own palettes":
            write(tmp_path / "all.tif", page, number, append=True)
    if kind != "own palettes":
        write(tmp_path / "all.tif", values, 0)
    alone = [read_image(tmp_path / f"{number}.tif") for number in range(5)]
    assert np.array_equal(read(tmp_path / "all.tif")[3], alone)
