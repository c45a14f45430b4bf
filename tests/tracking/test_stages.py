"""Each stage by itself, on drawn tables."""

import itertools

import numpy as np
import pytest

from bgcli.devices import get_device
from bgcli.kernels.tracking.tables import SHARED, WHOLE, ObjectScale
from bgcli.tracking.assignment import best_paths, match
from bgcli.tracking.clusters import leave_out_clusters
from bgcli.tracking.confirmation import confirm
from bgcli.tracking.fusing import fuse
from bgcli.tracking.gaps import fill_gaps
from bgcli.tracking.linking import link
from bgcli.tracking.parting import trace_back
from bgcli.tracking.scale import fit_scale, is_lone
from bgcli.tracking.subjects import place_starts
from bgcli.tracking.tables import ROW, Runs, Scene, in_order, joined
from bgcli.tracking.tracklets import Follower
from tests.tracking.scenes import HEIGHT, WIDTH, frames_of

SCENE = Scene(WIDTH, HEIGHT, 0.04, gap=3, rest=120)
NO_SPOTS = np.zeros(0, ROW)


def drawn(body, frames, path, shade=100, **columns):
    """A tracklet whose x, y, width and height are `path` of each frame."""
    boxes = np.array([path(frame) for frame in frames], float)
    rows = np.zeros(len(boxes), ROW)
    rows["body"], rows["frame"], rows["time"] = body, frames, np.array(frames) * 0.04
    rows["box"] = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    rows["centre"], rows["area"] = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:].prod(axis=1)
    rows["step"][1:] = np.diff(rows["centre"], axis=0)
    rows["colours"], rows["shade"], rows["trust"], rows["seen"] = shade, shade, 1, True
    for column, value in columns.items():
        rows[column] = value
    return rows


def bodies_by_track(rows):
    return sorted(sorted({*rows["body"][rows["track"] == n]}) for n in {*rows["track"]})


def eastward(y=80, side=20):
    return lambda n: (10 + 2 * n, y, side, side)


def test_the_scale_is_that_of_lone_travellers_and_not_of_leaves_or_groups():
    def walker(foot, people=1):
        height = 10 + foot / 4
        return lambda n: (10 + 2 * n, foot - height, people * 0.4 * height, height)

    paths = [*map(walker, range(60, 180, 20)), walker(90, 3), *[eastward(150, 3)] * 6]
    rows = joined(*(drawn(n, range(100), path) for n, path in enumerate(paths, 1)))
    rows = joined(rows, drawn(99, range(100), lambda n: (50, 20, 90, 90)))
    scale = fit_scale(rows[is_lone(rows, SCENE)], SCENE)
    assert (scale.base, scale.slope, scale.aspect) == pytest.approx((10, 0.25, 0.4), rel=0.05)
    assert scale.is_upright and not scale.turns


def follow(paths, seconds, scale):
    frames = [blobs for *_, blobs in frames_of(paths, seconds)]
    labels = np.zeros(sum(len(frame.blobs) for frame in frames), np.int16)
    times, scene = np.arange(len(frames) + 1) / 25, SCENE._replace(scale=scale)
    return Follower(get_device("cpu", 1)).follow(frames, times, labels, scene)


@pytest.mark.parametrize(
    ("scale", "shapes"),
    [
        (ObjectScale(True, base=20), [(0, 0, 20, 20), (14, 14, 20, 20)]),
        (
            ObjectScale(True, True, base=48, aspect=0.33, bulk=0.3),
            [(0, 10, 32, 38), (4, 0, 8, 10), (20, 0, 8, 10)],
        ),
    ],
    ids=["at a waist", "between two heads"],
)
def test_a_blob_that_never_parts_is_divided_if_the_scale_says_two(scale, shapes):
    paths = [lambda t, s=s: (20 + 60 * t + s[0], 50 + s[1], *s[2:], 200) for s in shapes]
    assert np.count_nonzero(follow(paths, 1, scale)["frame"] == 24) == 2
    assert np.count_nonzero(follow(paths, 1, ObjectScale())["frame"] == 24) == 1


def test_the_fit_follows_one_that_turns_back_within_a_shared_blob():
    paths = [
        lambda t: (60 + 40 * t, 80, 40, 30),
        lambda t: (np.interp(t, [0, 0.8, 1.6], [170, 108, 160]), 92, 20, 30),
    ]
    rows = follow(paths, 1.6, ObjectScale())
    own = rows[rows["body"] == 2]
    assert np.count_nonzero(own["view"] == SHARED) > 15 and len(own) == 40
    assert np.abs(own["box"][:, 0] - [paths[1](n / 25)[0] for n in range(40)]).max() < 4


def test_tracklets_that_move_as_one_are_fused_and_those_that_part_are_not():
    car = drawn(1, range(60), eastward(), view=SHARED)
    roof = drawn(2, range(60), lambda n: (12 + 2 * n, 70, 16, 9), view=SHARED)
    passer = drawn(3, range(60), lambda n: (10 + 2 * n, 101 + n, 16, 9), view=SHARED)
    fused = fuse(joined(car, roof, passer), SCENE)
    assert {*fused["body"]} == {1, 3}
    assert fused["box"][0].tolist() == [10, 70, 30, 100] and fused["area"][0] == 400 + 144


def test_neighbours_of_the_usual_size_are_not_fused():
    rows = joined(drawn(1, range(60), eastward(80)), drawn(2, range(60), eastward(101, 19)))
    assert len(fuse(rows, SCENE._replace(scale=ObjectScale(True, base=20)))) == 120


def test_links_go_by_motion_and_no_further_than_the_gap():
    def westward(n):
        return 230 - 2 * n, 80, 20, 20

    spans = (range(45), eastward()), (range(45), westward), (range(70, 99), westward)
    rows = joined(
        *(drawn(n, *each) for n, each in enumerate([*spans, (range(70, 99), eastward())], 1))
    )
    assert bodies_by_track(link(rows, SCENE, 1, NO_SPOTS)) == [[1, 4], [2, 3]]
    assert len(bodies_by_track(link(rows, SCENE._replace(gap=0.5, rest=0.5), 1, NO_SPOTS))) == 4


def test_colours_put_right_two_tracklets_that_changed_places_as_they_met():
    one, other = (drawn(n, range(90), eastward(y)) for n, y in ((1, 80), (2, 86)))
    for rows, neighbour, shades in (one, 2, (40, 200)), (other, 1, (200, 40)):
        rows["view"][40:50], rows["neighbour"][40:50] = SHARED, neighbour
        rows["apart"][40:50] = 0.3 + np.abs(np.arange(10) - 5) / 50
        rows["colours"][:50], rows["colours"][50:] = shades
    linked = link(joined(one, other), SCENE, 1, NO_SPOTS)
    clear = linked[linked["view"] == WHOLE]
    assert len({*zip(clear["track"], clear["colours"][:, 0], strict=True)}) == 2


def test_one_that_has_left_is_not_linked_to_one_that_comes_in():
    leaving = drawn(1, range(40), lambda n: (240 + 2 * n, 80, min(20, 80 - 2 * n), 20))
    coming = drawn(2, range(45, 85), lambda n: (408 - 2 * n, 80, min(20, 2 * n - 88), 20))
    assert bodies_by_track(link(joined(leaving, coming), SCENE, 1, NO_SPOTS)) == [[1], [2]]


def test_subjects_limit_the_paths_and_link_across_any_gap():
    rows = joined(
        drawn(1, range(50), eastward()),
        drawn(2, range(10, 25), eastward(20, 5)),
        drawn(3, range(5000, 5050), lambda n: (2 * n - 9800, 140, 20, 20)),
    )
    assert bodies_by_track(link(rows, SCENE._replace(subjects=1), 1, NO_SPOTS)) == [[1, 3]]


def test_a_subjects_first_sliver_gives_way_to_the_spot_where_it_sat():
    rows = drawn(1, range(50, 99), lambda n: (120, 80, min(20, n - 48), 20), track=1)
    spots = drawn(0, [0, 0], lambda n: (104, 80, 20, 20), seen=False)
    spots["box"][0] += 50
    placed = place_starts(rows, SCENE._replace(subjects=1), 0, spots)
    assert placed["box"][0].tolist() == [104, 80, 124, 100] and not placed["seen"][0]
    assert (placed[20:] == rows[20:]).all()


def test_a_short_way_is_enough_in_a_calm_place_but_not_in_clutter():
    short = drawn(1, range(20), lambda n: (100 + 0.8 * n, 80, 6, 6), track=1)
    leaves = [drawn(n, [n], lambda n: (104, 84, 6, 6), track=n) for n in range(2, 30)]
    assert confirm(short, SCENE)["confirmed"].all() and confirm(short, SCENE)["moving"].all()
    assert not confirm(joined(short, *leaves), SCENE)["confirmed"].any()


def test_a_track_that_begins_in_anothers_blob_gets_its_earlier_frames():
    def both(n):
        return 10 + 2 * n, 60, 20, 40 if n < 30 else 20

    parent = drawn(1, range(60), both, track=1, confirmed=True)
    child = drawn(2, range(30, 60), eastward(80), track=2, confirmed=True)
    rows = trace_back(joined(parent, child), SCENE, 5)
    earlier = rows[rows["frame"] == 10]
    assert earlier["box"].round().tolist() == [[30, 60, 50, 80], [30, 80, 50, 100]]
    assert not earlier["seen"].any() and rows["frame"][rows["track"] == 2].min() == 5


def test_a_track_ends_where_its_far_blob_holds_more_than_it():
    def receding(n):
        foot = max(170 - 2 * n, 40)
        side = foot / 4 * (2 if n > 60 else 1)
        return 150, foot - side, side, side

    rows = drawn(1, range(100), receding, track=1)
    rows["neighbour"][60] = 2
    scene = SCENE._replace(scale=ObjectScale(True, base=0, slope=0.25))
    assert leave_out_clusters(rows, scene, 0, 2)["frame"].tolist() == [*range(61)]


def test_one_that_goes_far_among_others_is_not_the_one_that_comes_back():
    def there_and_back(n):
        foot = 30 + 2 * abs(n - 70)
        return 150, 0.75 * foot, foot / 4, foot / 4

    rows = drawn(1, range(140), there_and_back, track=1)
    scene = SCENE._replace(scale=ObjectScale(True, base=0, slope=0.25))
    assert {*leave_out_clusters(rows, scene, 0, 2)["track"]} == {1}
    rows["neighbour"][55:85], rows["view"][55:85], rows["seen"][55:85] = 2, SHARED, False
    assert len({*leave_out_clusters(rows, scene, 0, 2)["track"]}) == 2


def test_a_short_gap_is_crossed_and_a_long_one_is_waited_out():
    rows = fill_gaps(drawn(1, [0, 10, 110], eastward(), track=1), 0, 200, SCENE)
    rows = in_order(rows, "track")
    assert rows["box"][:, 0] == pytest.approx([*range(10, 31, 2), *[30] * 99, 230])
    assert np.flatnonzero(rows["seen"]).tolist() == [0, 10, 110]


@pytest.mark.parametrize("size", [4, 30, 300])
def test_a_matching_is_the_best_there_is(size):
    from scipy.optimize import linear_sum_assignment

    random = np.random.default_rng(size)
    for _ in range(5):
        gains = random.random((size, size + 1)) * (random.random((size, size + 1)) < 4 / size)
        rows, columns = np.nonzero(gains)
        chosen = match(rows, columns, gains[rows, columns])
        assert len({*rows[chosen]}) == len({*columns[chosen]}) == chosen.sum()
        best = gains[linear_sum_assignment(-gains)].sum()
        assert gains[rows, columns][chosen].sum() == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_paths_are_the_best_there_are(seed):
    random = np.random.default_rng(seed)
    rewards, entries, costs = random.uniform(0, 3, 6), np.ones(6), random.uniform(0, 2, (6, 6))
    tails, heads = np.triu_indices(6, 1)
    used, linked = best_paths(rewards, entries, tails, heads, costs[tails, heads], 2)
    paths = used.sum() - linked.sum()

    def worth(path):
        return len(path) and rewards[path].sum() - 1 - costs[path[:-1], path[1:]].sum()

    best = max(
        sum(worth(np.flatnonzero(np.array(owners) == n)) for n in (1, 2))
        for owners in itertools.product(range(3), repeat=6)
    )
    assert paths <= 2
    assert rewards[used].sum() - paths - costs[tails, heads][linked].sum() == pytest.approx(best)


def test_sums_over_runs():
    runs, values = Runs.of(np.array([7, 7, 7, 9, 9])), np.array([1.0, 3, 3, 5, 2])
    assert (runs.sum(values).tolist(), runs.argmax(values).tolist()) == ([7, 7], [1, 3])
    assert runs.accumulate(values).tolist() == [1, 4, 7, 5, 7]
    assert runs.within(np.array([0.0, 1, 5, 0, 1]), np.arange(5), 2).tolist() == [1, 1, 2, 4, 4]
