"""Boxes that move over an empty scene, taken straight to the tracker as perfect masks."""

from collections import defaultdict
from functools import partial
from itertools import chain, islice

import numpy as np

from bgcli.devices import get_device
from bgcli.image.blobs import BlobFinder
from bgcli.tracking.analyser import Analyser
from bgcli.tracking.events import EventRules
from bgcli.tracking.grid import Grid
from bgcli.tracking.places import Line, Places
from bgcli.tracking.tracer import Tracer
from bgcli.tracking.tracker import Tracker

WIDTH, HEIGHT = 320, 180
EVENTS = EventRules(None, 0, 1, 0)


def pictures(paths, seconds, rate, hidden=None):
    """A path gives x, y, width, height and perhaps a brightness at a time, or None."""
    for number in range(round(seconds * rate)):
        colours = np.full((HEIGHT, WIDTH, 3), 20, np.uint8)
        for index, path in enumerate(paths):
            if box := path(number / rate):
                x, y, width, height, *light = map(round, box)
                place = np.s_[max(0, y) : max(0, y + height), max(0, x) : max(0, x + width)]
                colours[place] = light or (250, 200 - 60 * index % 180, 60 + 70 * index % 190)
        if hidden:
            colours[hidden] = 20
        yield number, np.uint8(255) * (colours[..., 0] != 20), colours


def frames_of(paths, seconds, rate=25, hidden=None):
    """What a tracer takes."""
    finder, frames = BlobFinder(get_device("cpu", 1)), []
    drawn = pictures(paths, seconds, rate, hidden)
    while batch := list(islice(drawn, 25)):
        numbers, masks, colours = zip(*batch, strict=True)
        described = finder.describe(np.array(masks), np.array(colours))
        frames += [(n, n / rate, 0.0, each) for n, each in zip(numbers, described, strict=True)]
    return frames


class Stages:
    """From blobs to reports, as a run has them."""

    def __init__(self, rate, lines=(), hindsight=True, rules=EVENTS, subjects=None, **linking):
        self.grid = grid = Grid(WIDTH, HEIGHT, 1, 1, 1 / rate)
        places = Places(tuple(Line(f"line{n}", *ends) for n, ends in enumerate(lines)))
        self.new_tracer = partial(Tracer, grid, subjects, is_prompt=not hindsight)
        self.tracer = self.new_tracer()
        self.tracker = Tracker(grid, hindsight=hindsight, subjects=subjects, **linking)
        self.analyser = Analyser(grid, places, rules=rules, measures=True)

    def take(self, blocks):
        return [self.analyser.add(table) for block in blocks for table in self.tracker.add(block)]

    def add(self, frames):
        return self.take(self.tracer.add(frames))

    def interrupt(self):
        return self.take(self.tracer.interrupt())

    def finish(self):
        yield from self.take([self.tracer.flush()])
        yield from map(self.analyser.add, self.tracker.finish())


def reports_of(frames, rate=25, lines=(), batch=8, **options):
    stages = Stages(rate, lines, **options)
    batches = (stages.add(frames[n : n + batch]) for n in range(0, len(frames), batch))
    return [*chain.from_iterable(batches), *stages.finish()]


def crossings_of(reports):
    return [each for report in reports for each in report.crossings]


def analyse(paths, seconds, rate=25, hidden=None, **options):
    """Each track's objects by frame, and the events' spans."""
    return findings(reports_of(frames_of(paths, seconds, rate, hidden), rate, **options))


def findings(reports):
    tracks = defaultdict(dict)
    for frame in (frame for report in reports for frame in report.frames):
        for thing in frame.objects:
            assert frame.number not in tracks[thing.track]
            tracks[thing.track][frame.number] = thing
    ended = [track for report in reports for frame in report.frames for track in frame.ended]
    assert sorted(ended) == sorted(tracks) == list(range(1, len(tracks) + 1))
    events = [(event.start, event.end) for report in reports for event in report.events]
    return list(tracks.values()), events


def follows(track, path, rate=25, within=6):
    """Whether it stays with a path, wherever all of that is in the picture."""
    for number, thing in track.items():
        x, y, width, height, *_ = path(number / rate) or (-1, 0, 0, 0)
        if 0 <= x <= WIDTH - width and 0 <= y <= HEIGHT - height:
            off = thing.centre_x - x - width / 2, thing.centre_y - y - height / 2
            if np.hypot(*off) > within:
                return False
    return True
