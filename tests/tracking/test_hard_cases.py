"""Drawn likenesses of footage on which a tracker goes wrong."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import bgcli
from tests.footage import draw, rows
from tests.tracking.scenes import analyse, crossings_of, findings, follows, frames_of, reports_of


def car(lane, depth, shade, part=(0, 0, 1, 1)):
    """On a road with its horizon above the picture. It is at row 180 at a `depth` of 1."""

    def path(t):
        if not 0.8 < (z := depth(t)) < 7:
            return None
        side, (left, top, width, height) = 44 / z, part
        x, y = 160 + (lane - 0.5 + left) * side, 200 / z - 20 + (top - 1) * side
        return x, y, width * side, height * side, shade

    return path


def level(row):
    return (0, row), (320, row)


def coming(start):
    return lambda t: 7 - 2 * (t - start)


def directions(paths, seconds, row, rate=15):
    reports = reports_of(frames_of(paths, seconds, rate), rate, [level(row)])
    return [crossing.direction for crossing in crossings_of(reports)]


def test_a_car_that_was_in_pieces_while_it_was_far_is_counted_once():
    def piece(top):
        far, near = (car(0, coming(3), 200, (0, top, 1, height)) for height in (0.2, 0.4))
        return lambda t: far(t) if t < 4.3 else near(t)

    paths = [car(-1.3, coming(0), 120), car(1.3, coming(1), 160), *map(piece, (0, 0.33, 0.66))]
    assert directions(paths, 6.5, 110) == ["down"] * 3


def test_cars_that_queue_on_a_line_are_counted_once_each():
    def queueing(place):
        stop = 1.25 * 1.17**place
        times = 0.7 * place + np.array([0, (7 - stop) / 2, 16, 19])
        return lambda t: np.interp(t, times, [7.01, stop, stop, 0.5 * stop - 0.6])

    paths = [car(0.2 * (n % 2), queueing(n), 80 + 45 * n) for n in (3, 2, 1, 0)]
    assert directions(paths, 22, 102, 10) == ["down"] * 4


def test_cars_that_come_out_of_a_far_cluster_never_cross_upward():
    def waiting(start):
        return lambda t: min(6.9, 7 - 1.5 * (t - start)) if t > start - 3 else 8

    paths = [car(0.5 * (n % 2), waiting(1.2 * n), 90 + 25 * n) for n in reversed(range(6))]
    reports = reports_of(frames_of(paths, 11, 15), 15, [level(9), level(110)])
    crossings = crossings_of(reports)
    assert {each.direction for each in crossings} == {"down"}
    assert sum(each.line == "line1" for each in crossings) == 6


def test_a_car_that_drives_into_a_far_cluster_does_not_become_it():
    paths = [
        car(0.6 * (n % 3), lambda t, n=n: min(0.81 + 1.5 * (t - n), 5.5 + 0.1 * n), 200)
        for n in range(5)
    ]
    tracks, _ = analyse(paths, 12, 15)
    assert len(tracks) >= 5
    assert max(thing.area for track in tracks for thing in track.values() if thing.y < 15) < 200


def test_two_that_never_part_are_told_apart_by_the_size_of_those_that_pass_alone():
    paths = [lambda t, y=y: (100 * t - 20, y, 20, 20) for y in (5, 60, 150)]
    paths += [lambda t, n=n: (100 * t - 60 + 14 * n, 100 + 14 * n, 20, 20, 200) for n in range(2)]
    assert len(analyse(paths, 3.5)[0]) == 5


def test_a_speed_that_would_rest_on_estimates_is_none():
    frames = frames_of([lambda t: (100 * t - 20, 80, 20, 20)], 3.4, hidden=np.s_[:, 90:190])
    lines = [((x, 0), (x, 180)) for x in (60, 150, 280)]
    reports = reports_of(frames, lines=lines)
    assert [each.speed for each in crossings_of(reports)] == [
        pytest.approx(100),
        None,
        pytest.approx(100),
    ]
    (track,), _ = findings(reports)
    assert not track[42].seen and track[15].seen and track[70].seen


def test_a_subject_is_not_taken_for_its_reflection():
    def fish(t):
        return 150 + 110 * np.sin(0.9 * t), 31 + 30 * max(0, np.sin(1.3 * t)) ** 2, 26, 8, 250

    def mirrored(t):
        x, y, width, height, _ = fish(t)
        return y < 50 and (x, 62 - y - height, width, height, 150)

    (track,), _ = analyse([mirrored, fish], 10, subjects=1)
    assert sum(follows({n: track[n]}, fish, within=5) for n in range(250)) >= 245


def test_a_subject_is_not_the_arm_that_brings_it():
    def tip(t):
        return np.interp(t, [3, 5, 6, 8], [-25, 110, 110, -25])

    def animal(t):
        angle = 0.6 * max(0, t - 6)
        return (
            min(tip(t) if t < 5 else 999, 110 + 50 * np.sin(angle)),
            130 - 50 * np.cos(angle),
            16,
            12,
        )

    reports = reports_of(frames_of([animal, lambda t: (tip(t) - 150, 70, 154, 30)], 14), subjects=1)
    (track,), _ = findings(reports)
    (summary,) = (each for report in reports for each in report.tracks)
    assert not any(track[n].seen for n in range(125)) and track[0].width < 20
    assert summary.distance == pytest.approx(8 * 0.6 * 50, rel=0.06)


@pytest.mark.parametrize(("breadth", "count"), [(1, 6), (0, 0)], ids=["roaming", "swaying"])
def test_larvae_in_small_wells_have_tracks_and_buds_that_sway_have_none(breadth, count):
    def larva(well):
        def path(t):
            x, y = 5 * np.sin(2.1 * t + well), 5 * breadth * np.sin(1.3 * t + 2 * well)
            return t % 2 < 1.9 and (30 + 50 * well + x, 90 + y, 6, 6)  # faint now and then

        return path

    assert len(analyse(list(map(larva, range(6))), 20)[0]) == count


def test_a_speed_leaves_out_the_views_that_the_border_cuts():
    reports = reports_of(
        frames_of([lambda t: (100 * t - 40, 80, 40, 20)], 3), lines=[((45, 0), (45, 180))]
    )
    assert [each.speed for each in crossings_of(reports)] == [pytest.approx(100, rel=0.03)]


def test_what_creeps_in_is_an_event_from_its_entry():
    def block(t):
        return t >= 5 and (0.5 * (t - 5) - 15, 80, 16, 16)

    (track,), ((start, end),) = analyse([block], 50, 5)
    assert min(track) == 25 and start < 6.5 and end > 46


def floor(height=120, width=160):
    noise = np.random.default_rng(0).normal(0, 1, (height, width, 1))
    return np.repeat(170 + 25 * ndimage.gaussian_filter(noise, (1.5, 1.5, 0)), 3, axis=2)


def film(path, animals, count, rate, ground=None):
    """An animal gives its x, y, heading, length and breadth in a frame."""
    ground = floor() if ground is None else ground
    frames, (y, x) = np.repeat(ground[None], count, axis=0), np.indices(ground.shape[:2])
    for number, frame in enumerate(frames):
        for column, row, heading, length, breadth in (animal(number) for animal in animals):
            local = (x - column + 1j * (y - row)) * np.exp(-1j * heading)
            frame[np.hypot(local.real / length, local.imag / breadth) < 0.5] = 40
    return draw(path, np.uint8(frames), rate)


def test_two_subjects_that_sit_side_by_side_at_first_have_a_track_each(tmp_path):
    def fly(x, start):
        return lambda n: (x + 2 * np.clip(n - start, 0, 35), 60, 0, 26, 12)

    flies = fly(56, 100), fly(26, 110)
    bgcli.run(film(tmp_path / "flies.mkv", flies, 150, 10), subjects=2, objects=tmp_path / "o.csv")
    found = rows(tmp_path / "o.csv")
    for track in 1, 2:
        xs = np.array([row["centre_x"] for row in found if row["track"] == track])
        assert min(np.abs(xs - [each(n)[0] for n in range(150)]).max() for each in flies) < 10
        assert min(abs(xs[0] - each(0)[0]) for each in flies) < 1


def test_a_subject_that_only_turns_on_the_spot_keeps_its_size(tmp_path, caplog):
    def mouse(n):
        return 80, 60, n / 12, 22, 18

    tables = {"objects": tmp_path / "o.csv", "tracks": tmp_path / "t.csv"}
    bgcli.run(film(tmp_path / "mouse.mkv", [mouse], 100, 10), subjects=1, **tables)
    found = rows(tables["objects"])
    assert len(found) == 100 and "subject 1 was never seen to move" in caplog.text
    assert all(
        abs(row["centre_x"] - 80) < 2 and row["width"] > 16 and not row["seen"] for row in found
    )
    assert rows(tables["tracks"])[0]["mean_speed"] == ""


def test_the_rims_of_wells_are_no_subjects(tmp_path):
    def larva(well, pace):
        return lambda n: (
            30 + 60 * well + 12 * np.cos(pace * n),
            30 + 12 * np.sin(pace * n),
            0,
            9,
            6,
        )

    (y, x), ground = np.indices((60, 180)), floor(60, 180)
    ground[np.abs(np.hypot(x % 60 - 30, y - 30) - 26) < 1.5] = 90
    larvae = [larva(0, 0.15), larva(1, 0), larva(2, -0.1)]
    source = film(tmp_path / "wells.mkv", larvae, 80, 10, ground)
    bgcli.run(source, subjects=3, objects=tmp_path / "o.csv")
    found = [row["centre_x"] for row in rows(tmp_path / "o.csv") if row["frame"] == 60]
    assert sorted(found) == pytest.approx([each(60)[0] for each in larvae], abs=2)


def test_thin_worms_in_a_time_lapse_have_a_track_each(tmp_path):
    def worm(index):
        def place(n):
            angle = index + n * 0.6
            x, y = 65 + 125 * (index % 3), 60 + 120 * (index // 3)
            return x + 45 * np.cos(angle), y + 45 * np.sin(angle), angle + np.pi / 2, 30, 4

        return place

    source = film(tmp_path / "worms.mkv", [*map(worm, range(5))], 20, 0.1, floor(240, 380))
    result = bgcli.run(source, objects=tmp_path / "o.csv")
    assert result.tracks == 5 and len(rows(tmp_path / "o.csv")) >= 90


def test_the_sample_gives_a_detector_the_nearest_view(tmp_path, capsys):
    def nearing(n):
        return 10 + 2.5 * n, 60, 0, 4 + n, 4 + n

    source = film(tmp_path / "road.mkv", [nearing], 44, 25)
    sample = Path(__file__).parents[2] / "samples/feed_detector.py"
    runpy.run_path(str(sample))["main"](source)
    (line,) = capsys.readouterr().out.splitlines()
    assert float(line.split()[0]) > 1.5
