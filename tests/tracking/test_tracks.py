import numpy as np
import pytest

from tests.tracking.scenes import HEIGHT, WIDTH, analyse, follows


def has_one_track_each(paths, tracks, rate=25, within=6):
    owners = [[follows(track, path, rate, within) for track in tracks] for path in paths]
    return len(tracks) == len(paths) and all(sum(each) == 1 for each in owners)


def test_boxes_are_exact_from_the_first_frame():
    paths = [
        lambda t: (100 * t, 10, 20, 12),
        lambda t: (350 * t - 280, 70, 8, 8) if 0.8 <= t < 1.68 else None,  # outruns its own size
        lambda t: (50 * abs(t - 1.2) + 100, 120, 30, 40),  # turns round
    ]
    tracks, _ = analyse(paths, 2.4)
    expected = [
        {n: tuple(map(round, path(n / 25))) for n in range(60) if path(n / 25)} for path in paths
    ]
    found = [{n: thing.box for n, thing in track.items()} for track in tracks]
    assert sorted(found, key=len) in (
        [expected[n] for n in order] for order in ([1, 0, 2], [1, 2, 0])
    )


@pytest.mark.parametrize("rate", [2, 5, 25, 100])
def test_any_frame_rate_will_do(rate):
    paths = [lambda t: (60 * t - 20, 30, 16, 40), lambda t: (330 - 70 * t, 110, 40, 24)]
    assert has_one_track_each(paths, analyse(paths, 5.5, rate)[0], rate)


@pytest.mark.parametrize(
    "other",
    [
        lambda t: (260 - 100 * t, 84, 20, 20),
        lambda t: (140, 20 + 50 * t, 20, 20),
        lambda t: (80 + 50 * t, 86, 12, 12),
        lambda t: (20 + 100 * t, max(99, 140 - 120 * t, 120 * t - 120), 20, 20),
    ],
    ids=["head on", "across", "overtaken", "side by side"],
)
def test_things_that_meet_keep_their_tracks_and_their_rows(other):
    paths = [lambda t: (20 + 100 * t, 80, 20, 20), other]
    tracks, _ = analyse(paths, 2.3)
    assert has_one_track_each(paths, tracks, within=8) and all(len(track) == 57 for track in tracks)


def test_things_that_enter_as_one_are_divided_once_they_part():
    paths = [lambda t: (60 * t, 60, 24, 24), lambda t: (60 * t, 84 + 30 * max(0, t - 2), 24, 24)]
    tracks, _ = analyse(paths, 4)
    assert has_one_track_each(paths, tracks) and min(map(len, tracks)) > 95


@pytest.mark.parametrize("rate", [10, 25])
@pytest.mark.parametrize("block", [4, 12, 30, 70, 120])
def test_a_track_goes_on_behind_a_post(block, rate):
    paths = [lambda t, n=n: (110 * (t - 4 * n) - 50, 100, 50, 20) for n in range(3)]
    tracks, _ = analyse(paths, 12, rate, np.s_[:, 160 - block // 2 : 160 + block // 2])
    assert len(tracks) == 3 and all(map(follows, tracks, paths, [rate] * 3, [25] * 3))
    assert all(len(track) == max(track) - min(track) + 1 for track in tracks)


def test_a_thing_in_pieces_is_one():
    def legs(t):
        return 60 * t, 80 - 3 * (int(t * 5) % 3 == 0), 14, 20

    tracks, _ = analyse([lambda t: (60 * t, 50, 14, 27), legs], 5)
    assert [len(track) for track in tracks] == [125]


def rests(t):
    return np.interp(t, [0, 2, 20, 22], [20, 120, 120, 220]), 80, 20, 20


@pytest.mark.parametrize(("gap", "count"), [(None, 1), (2, 2)])
def test_a_track_goes_on_through_a_rest_in_which_it_fades(gap, count):
    tracks, _ = analyse([lambda t: None if 5 < t < 20 else rests(t)], 22, 10, gap=gap)
    assert len(tracks) == count


def test_specks_and_marks_are_no_tracks():
    random = np.random.default_rng(0)
    specks = [lambda t: (*random.uniform(0, (WIDTH, HEIGHT)), 2, 2)] * 15
    mark = lambda t: (100, 84, 14, 14) if t > 1.7 else None  # noqa: E731
    paths = [lambda t: (10 + 50 * t, 80, 24, 20)]
    assert has_one_track_each(paths, analyse([mark, *specks, *paths], 5)[0], within=10)


def circling(phase, speed):
    def path(t):
        angle = phase + speed * t
        return 150 + 120 * np.cos(angle), 80 + 70 * np.sin(angle), 14, 14

    return path


def test_subjects_have_a_row_in_every_frame():
    sleeper = lambda t: (150 + 20 * max(0, t - 9), 60, 14, 14)  # noqa: E731
    paths = [circling(0, 0.7), circling(2, -0.5), sleeper]
    shown = [
        lambda t: None if 3 < t < 3.6 else paths[0](t),
        paths[1],
        lambda t: sleeper(t) if t > 9 else None,  # it is in the background until it moves
        lambda t: (10, 10, 12, 12) if t > 5 else None,  # something is put down
        lambda t: (200 * t - 1500, 140, 150, 40),  # somebody passes
    ]
    tracks, _ = analyse(shown, 12, subjects=3)
    assert [len(track) for track in tracks] == [300] * 3
    assert has_one_track_each(paths, tracks, within=40)


@pytest.mark.parametrize("subjects", [None, 4])
@pytest.mark.parametrize("seed", range(6))
def test_any_blobs_give_whole_tracks(seed, subjects):
    """`analyse` checks the numbering, and that every track is ended once."""
    random = np.random.default_rng(seed)

    def wanderer():
        size = (
            random.uniform(3, 40, 2) if seed % 2 else random.uniform(0.9, 1.1) * np.array([12, 36])
        )
        places = random.uniform(-30, (WIDTH, HEIGHT), (7, 2))
        return lambda t: (
            random.random() > 0.1
            and (
                *(np.interp(t, range(0, 14, 2), each) for each in places.T),
                *size * random.uniform(0.9, 1.1),
            )
        )

    tracks, _ = analyse([wanderer() for _ in range(12)], 12, 10, subjects=subjects)
    assert len(tracks) == subjects if subjects else len(tracks) >= 8
