"""What `bgcli regions` gives its page. test_pages.py draws on it."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from bgcli.jobs.regions.config import text_around_places
from bgcli.media import write_image
from bgcli.writers.pages import data_in
from tests.footage import bgcli, clip


@pytest.mark.parametrize(
    "text",
    [
        "[mog2]\nhistory = 3",
        "mog2.history = 3\nline.a = '1,1,2,2'\nline.b = '3,3,4,4'",
        "ROI = '1,1,2,2'\n[zone]\na = '1,1,2,2'\n[mog2]\nhistory = 3\n",
        "# address = 'rtsp://me:secret@camera.invalid/'\nmog2 = { history = 3 }",
    ],
)
def test_places_go_into_a_config_of_any_layout(text):
    joined = 'roi = ["new"]\n'.join(text_around_places(text))
    assert tomllib.loads(joined) == {"roi": ["new"], "mog2": {"history": 3}}
    assert "secret" not in joined


def test_the_heat_shows_what_the_configs_regions_hide_and_nothing_else_is_written():
    write_image("mask.png", np.full((120, 160), 255, np.uint8))
    Path("in.toml").write_text(
        f"address = '{clip('box.mp4')}'\nignore = 'mask.png'\nline = 'a=9,0,9,50%'\n"
        "ground = '0,0,80,0=2.5m'\ncounts = 'counts.csv'\ninterval = 5\n"
    )
    assert bgcli("regions", "--config", "in.toml", "--start", 2, "--out", "page.html") == 0
    data = data_in(Path("page.html"))
    assert data["ticks"] and (data["start"], data["end"]) == pytest.approx((2, 8))
    assert [(each["file"], each["points"], each["values"]) for each in data["places"]] == [
        ("mask.png", [], []),
        (None, [[9, 0], [9, 60]], []),
        (None, [[0, 0], [80, 0]], ["2.5"]),
    ]
    assert sorted(path.name for path in Path().iterdir()) == ["in.toml", "mask.png", "page.html"]


def test_the_page_never_replaces_a_config(capsys):
    Path("in.toml").write_text("pad = 1")
    assert bgcli("regions", clip("short.mp4"), "--out", "in.toml") == 2
    assert ".html" in capsys.readouterr().err and Path("in.toml").read_text() == "pad = 1"
