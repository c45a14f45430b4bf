import numpy as np
import pytest
from PIL import Image

import bgcli
from bgcli import BgcliError
from bgcli.media import list_images, open_video, read_image, write_image


def flat(value, shape=(6, 8)):
    return np.full(shape, value, np.uint8)


@pytest.mark.parametrize(
    ("mode", "shape"), [("grey", (5, 7)), ("bgr", (5, 7, 3)), ("bgra", (5, 7, 4))]
)
def test_pixels_come_back(tmp_path, mode, shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    write_image(tmp_path / "a.PNG", pixels)
    assert np.array_equal(read_image(tmp_path / "a.PNG", mode), pixels)


def test_colours_are_bgr(tmp_path):
    Image.new("RGB", (2, 2), (255, 10, 0)).save(tmp_path / "red.png")
    assert read_image(tmp_path / "red.png")[0, 0].tolist() == [0, 10, 255]


def test_a_photo_is_turned_upright(tmp_path):
    pixels, exif = flat(0, (16, 32)), Image.Exif()
    pixels[:, :8], exif[0x0112] = 255, 6
    Image.fromarray(pixels).save(tmp_path / "a.jpg", exif=exif)
    upright = read_image(tmp_path / "a.jpg", "native")
    assert upright.shape == (32, 16) and upright[:8].min() > 240 and upright[8:].max() < 15


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    write_image(tmp_path / "a.png", np.uint16([[0, 0x8040, 0xFFFF]]))
    assert read_image(tmp_path / "a.png")[0, :, 1].tolist() == [0, 128, 255]
    assert read_image(tmp_path / "a.png", "grey", keep_depth=True)[0, 1] == 0x8040


def test_folders_and_patterns_are_read_in_numeric_order(tmp_path):
    for number in (10, 2, 9):
        write_image(tmp_path / f"in{number}.png", flat(number))
    (tmp_path / "._in1.png").write_bytes(b"resource fork")
    (tmp_path / "Thumbs.db").write_bytes(b"stray")
    assert [path.name for path in list_images(tmp_path)] == ["in2.png", "in9.png", "in10.png"]
    for source in (tmp_path, tmp_path / "in%d.png"):
        found = [(time, frame[0, 0, 0]) for time, frame in bgcli.frames(source, fps=2)]
        assert found == [(0, 2), (0.5, 9), (1, 10)]


def test_a_stack_of_pages_is_a_video(tmp_path):
    pages = [Image.fromarray(flat(value)) for value in (1, 2, 3)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    assert [frame[0, 0] for _, frame in bgcli.frames(tmp_path / "a.tif", grey=True)] == [1, 2, 3]


@pytest.mark.parametrize("broken", [0, 1])
def test_a_broken_image_is_skipped_and_named(tmp_path, broken):
    for number in range(3):
        write_image(tmp_path / f"{number}.png", flat(number))
    (tmp_path / f"{broken}.png").write_bytes(b"not a picture")
    with open_video(tmp_path) as video:
        assert next(iter(list(video.batches()))).numbers.tolist() == [1 - broken, 2]
    assert f"{broken}.png" in video.damage[0]


def test_mixed_sizes_are_refused(tmp_path):
    write_image(tmp_path / "1.png", flat(0))
    write_image(tmp_path / "2.png", flat(0, (4, 4)))
    with pytest.raises(BgcliError, match=r"2.png is 4x4 but .* is 8x6"):
        list(bgcli.frames(tmp_path))
