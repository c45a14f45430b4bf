"""The whole file against a sliding window, and what must hold for any blobs."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

from bgcli.tracking import linker, scale, tracer
from tests.tracking.scenes import HEIGHT, WIDTH, Stages, analyse, findings, frames_of, reports_of


@pytest.fixture
def short_windows(monkeypatch):
    """So that seconds of footage go through as many windows as hours would."""
    monkeypatch.setattr(tracer, "BLOCK", 25)
    monkeypatch.setattr(linker, "_SHORTEST_WINDOW", 25)
    monkeypatch.setattr(tracer, "_LONG_BLOCK", 50)
    monkeypatch.setattr(linker, "_WINDOW", 100)


def wanderers(seed, count=8):
    random = np.random.default_rng(seed)

    def wanderer():
        size, places = random.uniform(4, 40, 2), random.uniform(-30, (WIDTH, HEIGHT), (9, 2))
        hidden = random.uniform(0, 16) + np.array([0, random.uniform(0, 5)])
        return lambda t: (
            not hidden[0] < t < hidden[1]
            and (
                *(np.interp(t, range(0, 18, 2), each) for each in places.T),
                *size,
            )
        )

    return frames_of([wanderer() for _ in range(count)], 16, 10)


@pytest.mark.parametrize("hindsight", [True, False])
@pytest.mark.parametrize(("seed", "subjects"), [(0, None), (1, None), (2, 3)])
def test_reports_are_whole_and_do_not_depend_on_the_batches(
    short_windows, seed, subjects, hindsight
):
    frames, options = wanderers(seed), {"subjects": subjects, "hindsight": hindsight}
    one, other = (reports_of(frames, 10, batch=size, **options) for size in (1, 37))
    told = [frame for report in one for frame in report.frames]
    assert told == [frame for report in other for frame in report.frames]
    assert [frame.number for frame in told] == [*range(160)]
    tracks, _ = findings(one)
    assert len(tracks) == subjects if subjects else len(tracks) >= 6
    assert sorted(each.track for report in one for each in report.tracks) == [
        *range(1, len(tracks) + 1)
    ]
    ended = set()
    for frame in told:
        assert not ended & {thing.track for thing in frame.objects}
        ended |= {*frame.ended}
    if hindsight:
        assert all(len(track) == max(track) - min(track) + 1 for track in tracks)


def test_a_window_reports_within_its_delay_and_a_file_only_at_its_end():
    frames = frames_of([lambda t: (40 * t, 80, 20, 20)], 6, 10)
    window, whole = (Stages(10, hindsight=each) for each in (False, True))
    told = np.cumsum([sum(len(r.frames) for r in window.add([frame])) for frame in frames])
    assert (np.arange(1, 61) - told).max() == window.grid.delay == 40
    assert not (whole.add(frames) or whole.interrupt())
    assert sum(len(report.frames) for report in whole.finish()) == 60


def test_what_moves_only_at_the_end_has_its_rows_and_its_label_from_the_start(short_windows):
    frames = frames_of([lambda t: (20 + 60 * max(0, t - 47), 80, 10, 10)], 50, 10)
    frames = [(*f[:3], f[3]._replace(labels=["bin" if f[0] < 200 else "car"])) for f in frames]
    ((track,), _), ((live,), _) = (
        findings(reports_of(frames, 10, hindsight=h)) for h in (True, False)
    )
    assert len(track) == 500 and {thing.usual_label for thing in track.values()} == {"car"}
    assert track[0].label == "bin" and len(live) < 100


@pytest.mark.parametrize("subjects", [None, 1])
def test_a_rest_that_outlasts_a_window_has_estimated_rows(short_windows, subjects):
    def path(t):
        return not 5 < t < 40 and (np.interp(t, [0, 2, 40, 42], [20, 120, 120, 220]), 80, 20, 20)

    (track,), _ = analyse([path], 42, 10, subjects=subjects)
    assert [n for n in range(420) if not track[n].seen] == [*range(51, 400)]
    assert track[200].box == (120, 80, 20, 20)


@pytest.mark.parametrize("hindsight", [True, False])
@pytest.mark.parametrize("subjects", [None, 1])
def test_nothing_spans_an_interruption_and_numbers_go_on(subjects, hindsight):
    frames = frames_of([lambda t: (40 * t, 80, 20, 20)], 6, 10)
    options = {"subjects": subjects, "hindsight": hindsight}
    stages = Stages(10, last_number=7, **options)
    later = [(number, time + 3600, *rest) for number, time, *rest in frames[30:]]
    reports = [
        *stages.add(frames[:30]),
        *stages.interrupt(),
        *stages.add(later),
        *stages.finish(),
    ]
    told = [frame for report in reports for frame in report.frames]
    assert [[thing.track for thing in frame.objects] for frame in told] == [[8]] * 30 + [[9]] * 30
    assert [(frame.number, frame.ended) for frame in told if frame.ended] == [(29, [8]), (59, [9])]


def test_memory_is_flat_for_a_track_that_never_ends(monkeypatch):
    monkeypatch.setattr(tracer, "_LONG_BLOCK", 200)
    monkeypatch.setattr(linker, "_WINDOW", 400)
    monkeypatch.setattr(scale, "_KEPT", 600)
    lap = frames_of(
        [lambda t: (150 + 99 * np.cos(t * np.pi / 2), 80 + 60 * np.sin(t * np.pi / 2), 12, 12)],
        4,
        10,
    )

    def peak(length):
        stages = Stages(10)
        tracemalloc.start()
        try:
            stages.add((n, n / 10, 0.0, lap[n % 40][3]) for n in range(length))
            tracks = Counter(o.track for r in stages.finish() for f in r.frames for o in f.objects)
            assert tracks == {1: length}
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(50)  # for what is loaded once
    assert peak(6000) < 1.05 * peak(1500)
