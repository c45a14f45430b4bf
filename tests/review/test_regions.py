"""What `bgcli regions` gives its page. test_pages.py draws on it."""

import re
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


def test_every_setting_and_comment_is_kept():
    text = (
        "# See https://example.org/cameras/Yard-2?page=3#aim (https://example.org/@ann/notes).\n"
        "min_area = 30  # from http://wiki/Yard, says ann@example.org\n"
        "events = 'logs:yard@2x.csv'\n"
        "# mailto:bob@example.org\n"
    )
    assert "".join(text_around_places(text)).strip() == text.strip()


def test_comments_among_the_places_are_kept_once():
    text = (
        'roi = [\n  "0,0,9,9",  # gate\n]  # wide\n'
        "[zone]\n# pens\na = '1,1,2,2'  # left\n\n# slow\n[mog2]\nhistory = 3\n"
    )
    kept = "".join(text_around_places(text))
    assert sorted(re.findall(r"# (\w+)", kept)) == ["left", "pens", "slow", "wide"]


@pytest.mark.parametrize(
    "line",
    [
        "# was http://me:secret@camera.invalid/live",
        "# was htp//me:secret@camera.invalid/live",
        "# was http://camera.invalid/live?user=me&pwd=secret",
        "# was rtsp://camera.invalid/secret",
        "# address = 'https://camera.invalid/secret'",
        "out = 'rtsp://me:secret@camera.invalid'  # ann@example.org",
    ],
)
def test_a_password_is_hidden_and_the_next_lines_stay(line):
    kept = "".join(text_around_places(f"{line}\npad = 1  # bob@example.org\n"))
    assert "secret" not in kept and "# bob@example.org" in kept and tomllib.loads(kept)["pad"] == 1


def test_several_configs_show_all_their_shapes_and_the_last_file_is_saved():
    Path("a.toml").write_text("min_area = 5\nzone = { North-Gate = '0,0,9,9' }")
    Path("b.toml").write_text("pad = 1\nline = { Road = '9,0,9,50' }")
    configs = "--config", "a.toml", "--config", "b.toml", "--config", "night"
    assert bgcli("regions", clip("short.mp4"), *configs, "--out", "page.html") == 0
    data = data_in(Path("page.html"))
    assert [each["name"] for each in data["places"]] == ["North-Gate", "Road"]
    assert data["config_name"] == "b.toml"
    assert tomllib.loads("".join(data["config_around"])) == {"pad": 1}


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
