"""`bgcli matte` and `bgcli.matte`, as their users meet them."""

import json
import shlex

import numpy as np
import pytest

import bgcli
from bgcli.cli.app import execute
from bgcli.matting import backdrop
from bgcli.matting.backdrop import parse_colour
from bgcli.media import read_image, write_image

BARS = "-f lavfi -i smptebars=s=160x120:r=25"
BOX = "-f lavfi -i color=0xFF8000:s=20x20:r=25 -filter_complex overlay=x='(t-5)*50-20':y=30"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, ffmpeg):
    folder = tmp_path_factory.mktemp("inputs")
    ffmpeg(f"{BARS} {BOX} -t 8 -qp 0 -pix_fmt yuv420p {folder}/box.mp4")
    ffmpeg(f"-ss 6 -t 0.4 -i {folder}/box.mp4 -qp 0 {folder}/short.mp4")
    for name in "box", "short":
        write_image(folder / f"{name}.png", next(bgcli.frames(folder / f"{name}.mp4"))[1])
    (folder / "box.png").rename(folder / "plate.png")
    return folder


@pytest.fixture
def command(inputs, tmp_path, monkeypatch, capsys):
    for path in inputs.iterdir():
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)
    return lambda line: (execute(["matte", *shlex.split(line)]), *capsys.readouterr())


def read(name, **options):
    times, frames = zip(*bgcli.frames(name, **options), strict=True)
    return np.array(times), np.stack(frames)


@pytest.mark.parametrize("plate", ["--plate plate.png", ""])
def test_a_clean_plate_finds_just_the_square(command, plate):
    status, out, _ = command(f"box.mp4 {plate} --alpha alpha.mp4 --json")
    report, (_, alphas), (_, frames) = (
        json.loads(out),
        read("alpha.mp4", grey=True),
        read("box.mp4"),
    )
    assert (status, report["frames"], report["warnings"]) == (0, 200, [])
    square = np.abs(frames - np.array([0, 128, 255])).max(axis=3) < 10
    assert not alphas[:125].any()
    assert square[140:].sum() == 400 * 60
    assert ((alphas[140:] > 127) != square[140:]).sum(axis=(1, 2)).max() < 20


@pytest.mark.parametrize(
    "picture", ["testsrc2=s=160x120", "color=gray:s=160x120", "mandelbrot=s=160x120"]
)
def test_an_unrelated_plate_gets_one_warning_that_names_both_options(command, ffmpeg, picture):
    ffmpeg(f"-f lavfi -i {picture} -frames:v 1 other.png")
    status, _, errors = command("box.mp4 --plate other.png --alpha alpha.mp4 --quiet")
    assert (status, errors.count("\n")) == (0, 1)
    assert all(words in errors for words in ("nearly everything", "--plate", "--replace"))


def test_a_hard_shadow_is_background(command, ffmpeg):
    shadow = "format=rgb24,drawbox=30:30:40:20:black@0.3:fill:enable='gte(t,0.2)'"
    ffmpeg(f"{BARS} -t 0.4 -vf {shadow} -c:v ffv1 shadow.mkv")
    _, frames = read("shadow.mkv")
    assert not bgcli.matte(frames, plate=frames[0]).alphas.any()
    assert bgcli.matte(frames, plate=frames[0], set={"shadows": False}).alphas[-1, 40, 50] == 255


@pytest.mark.parametrize("kept_bytes", [backdrop.LOOP_BYTES, 0])
def test_a_video_behind_loops_and_is_fitted_and_sound_survives(
    command, ffmpeg, tmp_path, monkeypatch, kept_bytes
):
    monkeypatch.setattr(backdrop, "LOOP_BYTES", kept_bytes)
    ffmpeg("-i box.mp4 -f lavfi -i sine=d=8:r=8000 -c:v copy -c:a pcm_alaw alaw.mkv")
    # Each frame is one grey, but for red sides that fitting must crop away.
    paint = "geq=r='if(between(X,80,320),20*N+30,255)':g='20*N+30':b='20*N+30'"
    ffmpeg(f"-f lavfi -i color=s=400x150:r=10:d=1,format=gbrp,{paint} -c:v ffv1 behind.mkv")
    assert command("alaw.mkv --replace behind.mkv --out out.mp4")[0] == 0
    times, frames = read("out.mp4")
    assert frames.shape == (200, 120, 160, 3)
    np.testing.assert_allclose(times, np.arange(200) / 25, atol=1e-3)
    expected = 20 * (np.arange(200) * 10 // 25 % 10) + 30
    assert np.abs(frames[:, 70:] - expected[:, None, None, None]).max() < 8
    sound = np.frombuffer(ffmpeg("-i out.mp4 -f s16le -ar 8000 -"), np.int16)
    assert abs(len(sound) - 64_000) < 2000
    assert sound.std() > 1000
    assert (tmp_path / "out.mp4").stat().st_size < 300_000


@pytest.mark.parametrize(
    ("name", "decoder"), [("o.webm", "-c:v libvpx-vp9"), ("o.MOV", ""), ("o%d.png", "")]
)
def test_transparency_is_real_and_the_alpha_file_is_exact(command, ffmpeg, name, decoder):
    assert command(f"short.mp4 --plate plate.png --out {name} --alpha alpha.mp4")[0] == 0
    computed = bgcli.matte(read("short.mp4")[1], plate="plate.png").alphas
    np.testing.assert_array_equal(read("alpha.mp4", grey=True)[1], computed)
    raw = ffmpeg(f"{decoder} -i {name} -f rawvideo -pix_fmt bgra -")
    stored = np.frombuffer(raw, np.uint8).reshape(*computed.shape, 4)[..., 3]
    assert computed.mean() > 4
    assert np.abs(stored - computed.astype(int)).mean() < 0.5


def test_uneven_times_are_kept(command, ffmpeg):
    ffmpeg("-i box.mp4 -vf select='lt(n,10)+not(mod(n,15))' -fps_mode passthrough -qp 0 vfr.mp4")
    assert command("vfr.mp4 --replace blur --out out.mp4")[0] == 0
    np.testing.assert_allclose(read("out.mp4")[0], read("vfr.mp4")[0])


def test_one_image_over_a_colour_is_the_compositing_equation(command):
    assert command("short.png --plate plate.png --out clear.png")[0] == 0
    assert command("short.png --plate plate.png --replace '#102030' --out over.png")[0] == 0
    clear = read_image("clear.png", "bgra")
    alpha = clear[..., 3:] / 255
    assert 380 < alpha.sum() < 420
    expected = clear[..., :3] * alpha + (1 - alpha) * (0x30, 0x20, 0x10)
    np.testing.assert_array_equal(read_image("over.png"), expected.round())


def test_blur_hides_the_room_and_has_no_halo_of_the_subject(walk):
    first, last = (
        bgcli.matte(walk.frames, plate=walk.plate, replace="Blur").pictures[[0, -1]].astype(int)
    )
    empty = np.s_[:, 300:]
    assert np.abs(np.diff(first[empty], axis=1)).max() < 12
    assert abs(first[empty].mean() - walk.plate[empty].mean()) < 2
    assert np.abs(first - last)[:, 245:275].max() <= 2


def test_background_alone_saves_the_plate(command):
    assert command("box.mp4 --background found.png")[0] == 0
    assert np.abs(read_image("found.png") - read_image("plate.png").astype(int)).max() <= 2


def test_results_do_not_depend_on_batch_or_threads(walk):
    one, other = (bgcli.matte(walk.frames, batch=n, threads=n).pictures for n in (1, 3))
    np.testing.assert_array_equal(one, other)


def test_scale_and_times_select_what_is_written(command):
    assert command("box.mp4 --plate plate.png --scale 0.5 --start 6 --end 7 --alpha a.mp4")[0] == 0
    alphas = read("a.mp4", grey=True)[1]
    assert alphas.shape == (25, 60, 80)
    assert 80 < alphas.sum() / 255 / 25 < 125


def test_a_config_is_read_as_saved_and_a_flag_beats_it(command, tmp_path):
    (tmp_path / "m.toml").write_bytes(b"\xef\xbb\xbfSensitivity = 0.1\r\n\r\n")
    line = "short.mp4 --plate plate.png --config m.toml --json"
    dull, usual = (json.loads(command(line + more)[1]) for more in ("", " --set sensitivity=1"))
    assert dull["foreground"] < usual["foreground"]


def test_a_damaged_input_is_kept_and_reported_once(command, ffmpeg, tmp_path):
    ffmpeg("-i box.mp4 -g 25 -movflags +faststart whole.mp4")
    whole = (tmp_path / "whole.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 9 // 10])
    status, _, errors = command("cut.mp4 --alpha alpha.mp4")
    assert (status, errors.count("damaged")) == (3, 1)
    assert 100 < len(read("alpha.mp4")[0]) < 200


@pytest.mark.parametrize(
    ("line", "expected", "words"),
    [
        ("box.mp4", 2, "nothing to write"),
        ("box.mp4 --out o.mp4", 2, "cannot hold transparency; add --replace, or write .webm"),
        ("short.png --plate plate.png --out o.jpg", 2, "cannot hold transparency"),
        ("box.mp4 --alpha o.webm", 2, "exact values"),
        ("box.mp4 --plate small.png --out o.webm", 2, "is 30x20 but box.mp4 is 160x120"),
        ("box.mp4 --plate none.png --out o.webm", 1, "none.png"),
        ("short.png --out o.png", 2, "give --plate"),
        ("box.mp4 --replace grean --out o.mp4", 2, "no file and no colour"),
        ("box.mp4 --replace green --alpha o.mp4", 2, "only --out"),
        ("box.mp4 --replace short.mp4 --out short.mp4", 2, "would overwrite"),
        ("box.mp4 --plate plate.png --background plate.png", 2, "would overwrite"),
        ("box.mp4 --out o.webm --set refine=some", 2, "sampling, thresholding or full"),
        ("box.mp4 --out o.webm --model none.onnx", 1, "does not exist"),
        ("box.mp4 --out o.webm --scale 0.05", 2, "16 pixels"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, tmp_path, line, expected, words):
    write_image("small.png", np.zeros((20, 30, 3), np.uint8))
    before = set(tmp_path.iterdir())
    status, out, errors = command(line)
    assert (status, out, errors.count("\n")) == (expected, "", 1)
    assert words in errors
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("argument", ["source", "plate", "replace"])
@pytest.mark.parametrize("wrong", [np.zeros((20, 20, 3)), np.zeros((20, 20), "u1"), (0, 255, 0)])
def test_the_call_names_a_wrong_argument(room, argument, wrong):
    with pytest.raises(bgcli.UsageError, match=f"^{argument} must be a path or uint8 BGR"):
        bgcli.matte(**{"source": room, "plate": room, argument: wrong})


def test_colours_are_read_in_every_usual_spelling_and_nothing_else_raises():
    for text in "#00FF80", "00ff80", "0x00FF80", " 0, 255, 128", "rgb(0,255,128)":
        assert parse_colour(text) == (0, 255, 128)
    assert parse_colour("Navy") == (0, 0, 128)
    random = np.random.default_rng(0)
    parts = ["#", "0x", "rgb(", "hsl(", ")", ",", "%", "300", "12", "ff", "é", " ", "-", "."]
    for _ in range(3000):
        colour = parse_colour("".join(random.choice(parts, random.integers(9))))
        assert colour is None or (len(colour) == 3 and 0 <= min(colour) <= max(colour) <= 255)
