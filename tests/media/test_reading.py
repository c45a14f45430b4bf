import contextlib
import http.server
import threading

import av
import cv2
import numpy as np
import pytest

import bgcli
from bgcli import BgcliError, UsageError
from bgcli.media import open_video
from tests.footage import clip, decode, ffmpeg


def read(source, **options):
    with open_video(source, **options) as video:
        batches = list(video.batches(7))
    parts = ("numbers", "times", "frames")
    return video, *(np.concatenate([getattr(b, part) for b in batches]) for part in parts)


def test_frames_equal_opencvs_and_keep_their_times():
    capture = cv2.VideoCapture(str(clip("uneven.mp4")))
    times, frames = zip(*bgcli.frames(clip("uneven.mp4")), strict=True)
    assert times == pytest.approx([n / 25 for n in range(200) if n < 50 or n % 5 == 0])
    assert all(np.array_equal(frame, capture.read()[1]) for frame in frames)


@pytest.mark.parametrize("name", ["faststart.mp4", "uneven.mp4", "box.mkv", "box.ts", "beep.avi"])
def test_a_selection_is_a_slice_of_the_whole(name):
    _, *whole = read(clip(name))
    wanted = np.flatnonzero((whole[1] >= 5.5) & (whole[1] < 7.1))[::3]
    _, *selected = read(clip(name), start="0:05.5", end=7.1, step=3)
    assert np.array_equal(whole[0], np.arange(len(whole[0])))
    for part, full in zip(selected, whole, strict=True):
        assert np.array_equal(part, full[wanted])


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
@pytest.mark.parametrize("options", [{}, {"start": 2.5, "end": 6.5, "step": 4}, {"start": 5.9}])
def test_segments_read_as_the_unbroken_recording(tmp_path, suffix, options):
    split = ["-f", "segment", "-segment_time", 3, "-reset_timestamps", 1]
    ffmpeg(
        "-i",
        clip("box.mp4"),
        "-qp",
        0,
        "-g",
        25,
        "-c:v",
        "libx264",
        *split,
        tmp_path / f"%d.{suffix}",
    )
    video, numbers, times, frames = read(sorted(tmp_path.iterdir()), **options)
    _, *whole = read(clip("box.mp4"), **options)
    assert len(video.info.segments) == 3 and not video.damage
    assert np.array_equal(numbers, whole[0]) and np.array_equal(frames, whole[2])
    assert times == pytest.approx(whole[1], abs=1e-6)


def test_segments_of_different_sizes_are_refused():
    with pytest.raises(UsageError, match=r"larger.ts is 320x240 but .*box.ts is 160x120"):
        open_video([clip("box.ts"), clip("larger.ts")])


def test_a_reset_clock_does_not_turn_time_back(tmp_path):
    (tmp_path / "twice.ts").write_bytes(clip("box.ts").read_bytes() * 2)
    _, _, times, _ = read(tmp_path / "twice.ts")
    assert len(times) >= 399 and (np.diff(times) > 0).all() and times[-1] < 16.2


@pytest.mark.parametrize("options", [{"scale": 0.37}, {"max_size": 59}, {"scale": 0.37, "grey": 1}])
def test_shrunken_frames_are_upright(options):
    video, _, _, frames = read(clip("rotated.mp4"), end=0.2, **options)
    assert (video.info.width, video.info.height) == (120, 160)
    assert frames.shape[1:3] == (59, 44)


@pytest.mark.parametrize("name", ["faststart.mp4", "box.mkv", "beep.avi"])
def test_a_file_cut_short_is_damaged(tmp_path, name):
    content = clip(name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 6 // 10])
    video, _, times, _ = read(tmp_path / name)
    assert 50 < len(times) < 200 and f"{len(times)} of about" in video.damage[0]


def test_tags_cannot_pass_for_facts_or_faults(tmp_path):
    lie = "x\n[error] No such file\n  Stream #0:0: Video: rawvideo, bgr24, 8x8\nStream mapping:"
    ffmpeg("-i", clip("short.mp4"), "-c", "copy", "-metadata", f"comment={lie}", tmp_path / "a.mkv")
    video, _, _, frames = read(tmp_path / "a.mkv")
    assert frames.shape == (25, 120, 160, 3) and not video.damage


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "does not exist"),
        ("empty.mp4", b"", "is empty"),
        ("notes.txt", b"some notes\n" * 500, "cannot read"),
        ("noise.avi", bytes(range(256)) * 20, "cannot read"),
        ("half.mp4", lambda: clip("box.mp4").read_bytes()[:4000], "no MP4 index"),
        ("sound.wav", lambda: clip("sound.wav").read_bytes(), "only sound"),
        ("huge.y4m", b"YUV4MPEG2 W12000 H9000 F25:1\nFRAME\n", "12000x9000, past the limit"),
    ],
)
def test_what_is_no_video_is_refused_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content() if callable(content) else content)
    with pytest.raises(BgcliError, match=f"{name}.*{cause}|{cause}.*{name}"):
        open_video(tmp_path / name)


def test_times_outside_the_video_are_refused_with_the_figures():
    with pytest.raises(UsageError, match=r"from 00:00:09.000: .* to 00:00:08.000"):
        open_video(clip("box.mp4"), start=9)
    with pytest.raises(UsageError, match=r"00:00:03.000, is not before the end, 00:00:02.000"):
        open_video(clip("box.mp4"), start=3, end=2)


def test_a_local_playlist_cannot_reach_the_network(tmp_path):
    requests = []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/a.ts"
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\n{address}\n#EXT-X-ENDLIST\n",
            "b.mp4": f"ffconcat version 1.0\nfile '{address}'\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(BgcliError):
                open_video(tmp_path / name)
        assert requests == []
        with pytest.raises(BgcliError, match="404"):  # the server does notice a request
            open_video(address)
        server.shutdown()
    assert requests == ["/a.ts"]


def test_a_kept_frame_is_never_overwritten():
    kept = [frame for _, frame in bgcli.frames(clip("short.mp4"))][::2]
    assert np.array_equal(kept, decode(clip("short.mp4"), "bgr24")[1][::2])


@pytest.mark.parametrize("muxer", ["mpegts", "vob", "flv", "asf", "nut", "matroska", "mp4"])
def test_a_clock_that_starts_anywhere_counts_from_the_first_frame(tmp_path, muxer):
    codec = ["-c:v", "libx264", "-bf", 0, "-c:a", "mp3", "-ar", 44100]
    options = ["-output_ts_offset", 54321, "-f", muxer, tmp_path / "recording.mp4"]
    ffmpeg("-i", clip("beep.mp4"), *codec, *options)
    video, _, times, _ = read(tmp_path / "recording.mp4")
    assert times[::5] == pytest.approx(np.arange(40) / 5, abs=2e-3) and not video.damage
    assert video.info.frames == pytest.approx(200, abs=6)
    assert read(tmp_path / "recording.mp4", start=5, end=6)[1].tolist() == list(range(125, 150))


def test_another_chroma_format_is_no_other_size(tmp_path, caplog):
    parts = [
        ffmpeg("-i", clip("short.mp4"), "-pix_fmt", form, "-f", "mjpeg", "-")
        for form in ("yuvj422p", "yuvj420p")
    ]
    ffmpeg("-f", "mjpeg", "-i", "-", "-c", "copy", tmp_path / "a.AVI", stdin=b"".join(parts))
    assert len(read(tmp_path / "a.AVI")[1]) == 50 and not caplog.messages


@pytest.mark.parametrize("threads", [1, 4])
def test_damage_that_only_the_decoder_sees_is_noticed(tmp_path, threads):
    ffmpeg("-i", clip("short.mp4"), "-c:v", "ffv1", "-level", 3, tmp_path / "a.nut")
    content = bytearray((tmp_path / "a.nut").read_bytes())
    content[len(content) // 2] ^= 255
    (tmp_path / "a.nut").write_bytes(content)
    assert read(tmp_path / "a.nut", threads=threads)[0].damage
    assert not read(clip("beep.mkv"), threads=threads)[0].damage


@pytest.mark.parametrize("name", ["faststart.mp4", "box.mkv", "beep.ts", "beep.avi"])
def test_a_mangled_file_gives_frames_in_order_or_one_line(tmp_path, name):
    draws, readable = np.random.default_rng(3), 0
    for _ in range(25):
        content = np.frombuffer(clip(name).read_bytes()[:20_000], np.uint8).copy()
        content[draws.integers(0, len(content), 12)] = draws.integers(0, 256, 12)
        content.tofile(tmp_path / name)
        with contextlib.suppress(BgcliError):
            assert (np.diff(read(tmp_path / name, threads=1)[2]) > 0).all()
            readable += 1
    assert readable


@pytest.mark.parametrize(("stated", "hour"), [("2024-05-06T07:00:00Z", 7), ("1970-01-01", None)])
def test_a_file_tells_the_time_by_the_clock_if_that_was_set(tmp_path, stated, hour):
    tag = ["-metadata", f"creation_time={stated}"]
    ffmpeg("-i", clip("short.mp4"), "-c", "copy", *tag, tmp_path / "a.mp4")
    with open_video(tmp_path / "a.mp4") as video:
        clock = video.info.clock
    assert (clock and clock(1) % 86_400) == (hour and hour * 3600 + 1)


def test_a_local_playlist_is_read(tmp_path):
    ffmpeg("-i", clip("box.ts"), "-c", "copy", "-hls_list_size", 0, tmp_path / "a.m3u8")
    video, _, times, _ = read(tmp_path / "a.m3u8")
    assert times == pytest.approx(np.arange(200) / 25) and not video.damage


@pytest.mark.parametrize(
    ("kept", "rate"), [("not(mod(n,5))", 5), ("not(between(n,9,99))", 25), ("not(mod(n,8))", 25)]
)
def test_the_frames_overrule_the_rate_that_a_file_states(tmp_path, kept, rate):
    """Each file says 25 frames a second. The second only pauses, and the third may be idling."""
    path, thinning = tmp_path / "camera.mkv", ["-vf", f"select='{kept}'"]
    ffmpeg("-i", clip("box.mp4"), *thinning, "-fps_mode", "passthrough", "-c:v", "ffv1", path)
    with av.open(path) as container:
        assert container.streams.video[0].guessed_rate == 25
    with open_video(path) as video:
        assert video.info.rate == pytest.approx(rate)
