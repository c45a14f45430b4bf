import numpy as np
import pytest

from bgcli import UsageError
from bgcli.jobs.run.roi import watched_pixels
from bgcli.media import VideoInfo, write_image

INFO = VideoInfo(40, 30)
EXPECTED = np.pad(np.full((10, 20), 255, np.uint8), ((5, 15), (2, 18)))


@pytest.mark.parametrize(
    "region",
    [
        "2,5,20,10",
        " 2, 5, 20, 10 ",
        "20X10+2+5",
        "2,5 21,5 21,14 2,14",
        "(2,5);(21,5);(21,14);(2,14)",
    ],
)
def test_spellings_of_one_rectangle(region):
    assert np.array_equal(watched_pixels([region], [], INFO), EXPECTED)


@pytest.mark.parametrize(
    "picture",
    [
        EXPECTED,
        EXPECTED // 255,
        np.dstack([EXPECTED * 0, EXPECTED * 0, EXPECTED]),
        np.dstack([EXPECTED * 0] * 3 + [EXPECTED]),
        np.dstack([EXPECTED | 255] * 3 + [EXPECTED]),
    ],
    ids=["white", "ones", "red", "black on a clear layer", "white on a clear layer"],
)
def test_mask_images(tmp_path, picture):
    write_image(tmp_path / "a.PNG", picture)
    assert np.array_equal(watched_pixels([str(tmp_path / "a.PNG")], [], INFO), EXPECTED)


def test_regions_add_up_and_ignore_wins():
    watched = watched_pixels(["0,0,10,10", "20,0,10,10"], ["5,0,20,30"], INFO)
    assert np.count_nonzero(watched) == 100 and not watched[:, 5:25].any()


@pytest.mark.parametrize(
    "region", ["1,2,3", "0,0,0,5", "-1,0,5,5", "0,0,41,5", "0,0,0.5,0.5", "top"]
)
def test_bad_regions_are_refused(region):
    with pytest.raises(UsageError, match="--roi"):
        watched_pixels([region], [], INFO)
