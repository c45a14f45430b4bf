import numpy as np
import pytest

from bgcli.jobs.run import Settings
from bgcli.tracking.events import EventFinder


def find(shares, batch=4, **settings):
    """One frame a second."""
    finder, shares = EventFinder(Settings(**settings), 1.0), np.array(shares, float)
    events, times = [], np.arange(len(shares), dtype=float)
    for first in range(0, len(shares), batch):
        settled = finder.settled
        new = finder.add(times[first : first + batch], shares[first : first + batch])
        assert all(event.start >= settled for event in new)
        events += new
    return events + finder.finish()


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
        events = find(shares, int(random.integers(1, 9)), **options)
        assert [(event.start, event.end) for event in events] == plainly(shares, **options)
