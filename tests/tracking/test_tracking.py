import numpy as np
import pytest

import bgcli
from bgcli.tracking.tracker import Tracker
from tests.footage import draw, rows


def scene(paths, length=60):
    """`paths` give each object's x, y, width and height in a frame, or None. Frame 0 is empty."""
    frames = np.empty((length, 180, 320, 3), np.uint8)
    frames[:] = np.random.default_rng(0).integers(20, 60, (180, 320, 3))
    truth = {}
    for number in range(1, length):
        for name, path in enumerate(paths):
            if box := path(number):
                x, y, width, height = box
                frames[number, y : y + height, x : x + width] = (250, 200 - 60 * name, 180)
                truth[number, *box] = name
    return frames, truth


def tracks_of_objects(tmp_path, paths, **options):
    frames, truth = scene(paths)
    source = draw(tmp_path / "scene.mkv", frames)
    bgcli.run(source, algo="mog2", learning_rate=0, objects=tmp_path / "o.csv", **options)
    tracks, unmatched = [set() for _ in paths], 0
    for row in rows(tmp_path / "o.csv"):
        key = tuple(row[column] for column in ("frame", "x", "y", "width", "height"))
        if key not in truth:
            unmatched += 1
            continue
        tracks[truth.pop(key)].add(row["track"])
        assert row["area"] == row["width"] * row["height"] and row["time"] == row["frame"] / 25
        assert row["centre_x"] == row["x"] + (row["width"] - 1) / 2
    return tracks, unmatched, len(truth)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_right_boxes_and_one_track_each(tmp_path, scale):
    paths = [
        lambda n: (4 * n, 10, 20, 12),
        lambda n: None if 25 <= n < 35 else (300 - 4 * n, 40, 16, 16),  # passes behind something
        lambda n: (14 * n - 280, 70, 8, 8) if 20 <= n < 42 else None,  # outruns its own size
        lambda n: (2 * abs(n - 30) + 100, 120, 30, 40),  # turns round
    ]
    tracks, wrong, missed = tracks_of_objects(tmp_path, paths, scale=scale)
    assert (wrong, missed) == (0, 0)
    assert sorted(map(sorted, tracks)) == [[1], [2], [3], [4]]


@pytest.mark.parametrize(
    "other",
    [
        lambda n: (260 - 4 * n, 84, 20, 20),
        lambda n: (140, 20 + 2 * n, 20, 20),
        lambda n: (80 + 2 * n, 86, 12, 12),
    ],
    ids=["head on", "across", "overtaken"],
)
def test_objects_that_meet_keep_their_tracks(tmp_path, other):
    tracks, merged, _ = tracks_of_objects(tmp_path, [lambda n: (20 + 4 * n, 80, 20, 20), other])
    assert merged > 3 and sorted(map(sorted, tracks)) == [[1], [2]]


def test_a_long_absence_starts_a_new_track(tmp_path):
    path = lambda n: None if 20 <= n < 40 else (50, 50, 20, 20)  # noqa: E731
    assert tracks_of_objects(tmp_path, [path], track_gap=0.5)[0] == [{1, 2}]


def test_no_two_blobs_of_a_frame_share_a_track():
    random, tracker = np.random.default_rng(0), Tracker(1.0, 0.04, (200, 200))
    for frame in range(100):
        corners, sizes = random.integers(0, 190, (2, random.integers(0, 80), 2))
        sizes = sizes % 20 + 1
        blobs = np.column_stack([corners, sizes, sizes.prod(axis=1), corners + (sizes - 1) / 2])
        numbers = tracker.update(frame * 0.04, blobs)
        assert len(set(numbers)) == len(blobs) and (numbers > 0).all()
