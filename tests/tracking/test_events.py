import numpy as np
import pytest

from bgcli.tracking.events import EventFinder, EventRules
from bgcli.tracking.tables import FRAME
from bgcli.tracking.tracks import END, OBJECT, Tracks


def find(shares, max_gap, pad, min_event=0.1):
    """One frame a second."""
    finder, events, announced = EventFinder(EventRules(0.001, min_event, max_gap, pad), 1.0), [], []
    frames = np.array([(time, time, share) for time, share in enumerate(shares)], FRAME)
    cuts = np.flatnonzero(np.random.default_rng(len(shares)).random(len(shares) - 1) < 0.3) + 1
    for some in np.split(frames, cuts):
        settled = finder.settled
        new = finder.add(Tracks(some, np.zeros(0, OBJECT), np.zeros(0, END)))
        assert all(event.start >= settled for event in new)
        events += new
        if finder.open:
            announced.append((finder.open.number, finder.open.start))
    events += finder.finish()
    assert set(announced) <= {(event.number, event.start) for event in events}
    return events


def plainly(shares, max_gap, min_event, pad):
    def join(spans, gap):
        joined = []
        for start, end in spans:
            if joined and start - joined[-1][1] <= gap:
                start = joined.pop()[0]
            joined.append((start, end))
        return joined

    bursts = join([(time, time + 1) for time in np.flatnonzero(shares)], max_gap)
    kept = [(start, end) for start, end in bursts if end - start >= min_event]
    return join([(max(0, start - pad), min(len(shares), end + pad)) for start, end in kept], 0)


def test_by_hand():
    (first, second) = find([0, 0.1, 0.3, 0, 0.2, 0, 0.0005, 0, 0.5, 0], max_gap=1, pad=0.5)
    assert (first.number, first.start, first.end, first.peak_time) == (1, 0.5, 5.5, 2)
    assert (second.number, second.start, second.end, second.peak_share) == (2, 7.5, 9.5, 0.5)


@pytest.mark.parametrize("seed", range(5))
def test_streaming_equals_the_plain_definition(seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        shares = random.random(60) < random.random() / 2
        max_gap, min_event, pad = random.integers(0, 8, 3) / 2
        options = {"max_gap": max_gap, "min_event": min_event, "pad": pad}
        events = find(shares, **options)
        assert [(event.start, event.end) for event in events] == plainly(shares, **options)
