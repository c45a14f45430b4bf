"""The pages in a real browser, opened from the disk."""

import os
import random
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from bgcli.writers.review.files import read_recordings
from bgcli.writers.review.page import write_review_page
from tests.footage import bgcli, clip, rows
from tests.review.scene import HEIGHT, WIDTH, yard

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
expect = playwright.expect

CPU = "--device", "cpu"
MARKUP = "<img src=x onerror=alert(1)>&'\"</script>"
OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        pytest.skip("needs Chromium on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program, args=OFFLINE, chromium_sandbox=not is_root
        )


@pytest.fixture
def visit(browser):
    """Opens a page. No script may fail, and nothing but files may be asked for."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}), []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

    def open_page(path):
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviewed") / "a #1 100%"
    places = "--zone", f"{MARKUP.replace('=', ' ')}=0,0,192,50", "--line", "gate=60,0,60,128"
    options = *places, "--clock", "2024-05-31T23:59:50", "--review", folder
    assert bgcli("run", yard("h265.mp4"), *CPU, *options) == 0
    return folder


def shown(page):
    """The events' numbers, in the order in which their cards lie."""
    return page.evaluate(
        """[...document.querySelectorAll(".card")]
            .sort((a, b) => a.offsetTop - b.offsetTop || a.offsetLeft - b.offsetLeft)
            .map((card) => Number(card.querySelector(".frame img").alt.split(" ")[1]))"""
    )


def wait_until_it_plays(page, name):
    video = page.locator("[aria-current=true] video")
    assert video.get_attribute("src").endswith(name)
    width = video.evaluate(
        """(video) => new Promise((played, failed) => {
            video.ontimeupdate = () => video.currentTime > 0 && played(video.videoWidth);
            video.addEventListener("error", () => failed(video.error.message));
            setTimeout(failed, 20000, "it never played");
        })"""
    )
    assert width == WIDTH


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate(
        """new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() =>
            done(document.documentElement.scrollWidth <= innerWidth))))"""
    )


def test_events_are_sorted_and_filtered(visit, reviewed):
    page = visit(reviewed / "index.html")
    assert shown(page) == [1, 2, 3]
    for order, expected in ("Longest", [2, 1, 3]), ("Smallest", [1, 3, 2]), ("Zone", [1, 3, 2]):
        page.get_by_label("Sort by").select_option(label=order)
        assert shown(page) == expected
    page.get_by_label("Sort by").select_option(label="Earliest")
    for fields, expected in [
        ({"seconds": "1.5"}, [1, 2]),
        ({"size": "1.7"}, [2, 3]),
        ({"from": "23:59:57", "to": "0:00:10"}, [2, 3]),
        ({"from": "0:00:01", "to": "0:00:03"}, [2]),
        ({"seconds": "99"}, []),
    ]:
        for name, text in fields.items():
            page.fill(f"[name={name}]", text)
        assert shown(page) == expected, fields
        assert page.get_by_text("No event matches").is_visible() == (not expected)
        page.get_by_role("button", name="Clear").click()
    page.select_option("[name=zones]", index=1)
    assert shown(page) == [1, 3]
    expect(page.locator(".tag").first).to_have_text(MARKUP.replace("=", " "))
    expect(page.locator("#counts")).to_contain_text("2 → right")

    strip = page.locator("canvas").bounding_box()
    drag(page, *[(strip["x"] + part * strip["width"], strip["y"] + 20) for part in (0.4, 0.99)])
    assert shown(page) == [3]
    assert fits_a_phone(page)


def test_clips_of_an_h265_source_play_in_place_and_the_keys_step_through_them(visit, reviewed):
    page = visit(reviewed / "index.html")
    page.get_by_alt_text("Event 2").click()
    wait_until_it_plays(page, "event-0002.preview.mp4")
    page.keyboard.press("ArrowLeft")
    wait_until_it_plays(page, "event-0001.preview.mp4")
    page.keyboard.press("Escape")
    page.keyboard.press("End")
    expect(page.locator("video")).to_have_count(0)
    page.keyboard.press("Space")
    wait_until_it_plays(page, "event-0003.preview.mp4")

    page.select_option("#speed", "8")
    page.keyboard.press("Home")
    page.get_by_role("button", name="Play all").click()
    expect(page.locator("video")).to_have_count(0, timeout=20_000)
    expect(page.locator("[aria-current=true] .frame img")).to_have_attribute("alt", "Event 3")


def test_a_batchs_page_shows_every_file_as_text(visit):
    Path("in").mkdir()
    name = "it's #1 & 50%.mp4" if os.name == "nt" else '<b onclick="x">it\'s #1 & 50%.mp4'
    shutil.copy(yard(), Path("in", name))
    shutil.copy(clip("still.mp4"), "in/still.mp4")
    Path("in/broken.mp4").write_text("not a video")
    outputs = "--out-dir", "out", "--review", "review", "--clips", "{stem}"
    assert bgcli("batch", "in", *CPU, "--jobs", 1, *outputs) == 3
    page = visit("out/review/index.html")
    expect(page.locator("#problems")).to_contain_text("broken.mp4")
    expect(page.locator(".card").first).to_contain_text(name)
    page.get_by_role("button", name="still.mp4").click()
    assert shown(page) == []
    page.get_by_role("button", name=name).click()
    page.get_by_alt_text("Event 2").click()
    wait_until_it_plays(page, "event-0002.mp4")
    assert fits_a_phone(page)


def test_a_page_without_events_says_so_in_light_and_dark(visit):
    assert bgcli("run", clip("still.mp4"), *CPU, "--review", "review") == 0
    page = visit("review/index.html")
    expect(page.get_by_text("No events")).to_be_visible()
    page.keyboard.press("ArrowRight")
    page.locator("canvas").click()
    for scheme, is_bright in ("light", True), ("dark", False):
        page.emulate_media(color_scheme=scheme)
        red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
        assert (int(red) > 128) == is_bright
    write_review_page(Path("none.html"), "No files", [], [])
    expect(visit("none.html").get_by_text("No events")).to_be_visible()


def test_5000_events_make_only_the_cards_in_view_and_can_be_filtered_by_label(visit, reviewed):
    [recording], chance = read_recordings(reviewed), random.Random(0)
    labels = [chance.choice(["car", MARKUP]) for _ in range(5000)]
    events = [
        recording["events"][0]
        | {"start": 9 * n, "end": 9 * n + 2, "clock": None, "labels": [label]}
        for n, label in enumerate(labels)
    ]
    many = recording | {"events": events, "end": 45_000, "folder": f"{reviewed.as_uri()}/"}
    write_review_page(Path("many.html"), MARKUP, [many], [])
    page = visit("many.html")
    expect(page.locator("h1")).to_have_text(MARKUP)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("End")
    last = page.locator("[aria-current=true]")
    expect(last).to_contain_text("12:29:51")
    expect(last).to_be_in_viewport(ratio=0.9)
    assert 0 < page.locator(".card").count() < 50
    page.select_option("[name=labels]", "car")
    expect(page.locator("#matching")).to_have_text(f"{labels.count('car'):,} of 5,000 events")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


class Editor:
    """The region editor, driven in the source's pixels."""

    def __init__(self, page):
        self.page = page

    def at(self, x, y):
        box = self.page.locator("#drawing").bounding_box()
        return box["x"] + x * box["width"] / WIDTH, box["y"] + y * box["height"] / HEIGHT

    def take(self, tool):
        self.page.get_by_role("button", name=tool, exact=True).click()

    def drag(self, start, end):
        drag(self.page, self.at(*start), self.at(*end))

    def click(self, *points, **how):
        for point in points:
            self.page.mouse.click(*self.at(*point), **how)

    @property
    def options(self):
        return shlex.split(self.page.input_value("#options"))

    def save(self):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name="Save").click()
        download.value.save_as("saved.toml")
        return Path("saved.toml").read_text(encoding="utf-8")


def test_what_is_drawn_runs_as_a_config_and_as_options(visit):
    assert bgcli("regions", yard(), *CPU, "--out", "regions.html") == 0
    editor = Editor(page := visit("regions.html"))
    editor.take("Ignore")
    editor.drag((150, 40), (4, 4))
    editor.drag((80, 20), (78, 22))  # move it
    editor.drag((148, 42), (160, 60))  # and one of its corners
    editor.take("Zone")
    editor.click((4, 70), (186, 70), (186, 124), (4, 124), (4, 70))
    page.keyboard.type("a=b")
    expect(page.locator("#faults")).to_contain_text("needs a name")
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    page.get_by_label("name", exact=True).fill('Émile\'s "$lawn"')
    editor.take("Line")
    editor.drag((60, 64), (60, 126))
    page.keyboard.type("Gate\n")
    editor.take("Length")
    editor.drag((70, 66), (170, 66))
    page.keyboard.type("10\n")
    editor.take("Watch")
    editor.drag((170, 4), (190, 20))
    page.keyboard.press("Delete")
    assert editor.options == [
        *("--ignore", "2,6,158,54", "--zone", 'Émile\'s "$lawn"=4,70,186,70,186,124,4,124'),
        *("--line", "Gate=60,64,60,126", "--ground", "70,66,170,66=10"),
    ]
    page.keyboard.press("Control+z")
    assert editor.options[:2] == ["--roi", "170,4,20,16"]
    page.get_by_role("button", name="Delete").last.click()

    editor.save()
    page.check("#percentages")
    for places in ["--config", "saved.toml"], editor.options:
        tables = "--events", "events.csv", "--crossings", "crossings.csv"
        assert bgcli("run", yard(), *CPU, *places, *tables) == 0
        [event], [crossing] = rows("events.csv"), rows("crossings.csv")
        assert (round(event["start"]), event["zones"]) == (8, 'Émile\'s "$lawn"')
        assert (crossing["line"], crossing["speed"]) == ("Gate", pytest.approx(3, rel=0.1))
    assert fits_a_phone(page)


def test_the_editor_starts_from_a_config_and_keeps_the_rest_but_for_passwords(visit):
    Path("yard.toml").write_text(
        '\ufeff# The yard\nalgo = "mog2"\naddress = "rtsp://me:secret@camera.invalid/"\n'
        'events = "events.csv"\nIgnore = [\n  "0,0,40,40",  # The tree\n]\n'
        '[line]\ngate = "50%,0,50%,100%"\n[mog2]\nhistory = 77  # short',
        encoding="utf-8",
        newline="\r\n",
    )
    assert bgcli("regions", yard(), *CPU, "--config", "yard.toml", "--out", "regions.html") == 0
    assert "secret" not in Path("regions.html").read_text("utf-8")
    assert not Path("events.csv").exists()
    editor = Editor(page := visit("regions.html"))
    page.uncheck("#percentages")
    editor.take("Ground")
    for x, y, across, along in (
        (60, 50, 0, 0),
        (130, 50, 4, 0),
        (180, 120, 4, -9.5),
        (10, 120, 0, -9.5),
    ):
        assert ("more point" in page.inner_text("#faults")) == (x != 60)
        editor.click((x, y))
        page.keyboard.type(str(across))
        page.keyboard.press("Tab")
        page.keyboard.type(f"{along}\n")
    text = editor.save()
    assert all(remark in text for remark in ("# The yard", "# The tree", "# short", "`address`"))
    assert tomllib.loads(text) == {
        "algo": "mog2",
        "events": "events.csv",
        "ignore": ["0,0,40,40"],
        "line": ["gate=96,0,96,128"],
        "ground": ["60,50=0,0", "130,50=4,0", "180,120=4,-9.5", "10,120=0,-9.5"],
        "mog2": {"history": 77},
    }
    again = "--config", "saved.toml", "--end", 1, "--out", "again.html"
    assert bgcli("regions", yard(), *CPU, *again) == 0
    assert visit("again.html").input_value("#config") == text
