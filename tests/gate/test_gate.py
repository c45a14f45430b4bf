import json

import numpy as np
import pytest

import bgcli as api
from bgcli.image.blobs import NO_BLOBS
from bgcli.jobs.run import Settings
from bgcli.jobs.run.gate import Gate
from bgcli.jobs.run.job import RunJob
from bgcli.media import open_video
from bgcli.media.reading.cuts import cuts_of
from bgcli.tracking.grid import Grid
from tests.footage import bgcli, ffmpeg, rows
from tests.gate.scenes import RATE, clock, drift, noise, parked, tree, walker, yard
from tests.long_footage import flags, long_clip, tables, written


def spans(result):
    return np.array([(event["start"], event["end"]) for event in result.rows["events"]])


def as_by_default(video, count, **options):
    """The gated run, once its events are found to be the default's."""
    default, gated = (api.run(video, shortest=promise, **options) for promise in (None, 3))
    assert default.events == gated.events == count and default.decoded == 1
    assert spans(gated) == pytest.approx(spans(default), abs=0.5)
    return gated


@pytest.fixture(scope="module")
def visited(tmp_path_factory):
    return yard(tmp_path_factory.mktemp("gate") / "in.mp4", 60, walker(30.7), clock, noise)


@pytest.mark.parametrize("nuisances", [(), (clock,), (noise,), (drift,), (tree, drift, noise)])
def test_it_sleeps_through_what_is_no_event(tmp_path, nuisances):
    gated = as_by_default(yard(tmp_path / "in.mp4", 120, walker(80.3), *nuisances), 1)
    assert gated.decoded < 0.3 and gated.why_decoded is None


@pytest.mark.parametrize("seed", range(3))
def test_visits_of_the_promised_length_at_any_phase(tmp_path, seed):
    rng = np.random.default_rng(seed)
    walkers = [
        walker(
            start + rng.uniform(0, 2),
            row=rng.integers(20, 90),
            size=(height := rng.integers(5, 28), height // 2 + 1),
            shade=rng.choice([5, 170, 240]),
            way=(left := rng.integers(5, 60), left + 3 * height),
        )
        for start in range(14, 130, 13)
    ]
    assert as_by_default(yard(tmp_path / "in.mp4", 135, *walkers, clock, noise), 9).decoded < 0.7


def test_key_frames_a_little_too_far_apart_still_spare_decoding(visited):
    gated = api.run(visited, shortest=2)
    assert spans(gated) == pytest.approx(np.array([[30.7, 33.7]])) and gated.decoded < 0.55


def test_a_parked_car_lets_it_sleep_and_keeps_its_track(tmp_path):
    gated = as_by_default(yard(tmp_path / "in.mp4", 100, parked(20.5, 80.5), noise), 2)
    assert gated.decoded < 0.3 and gated.tracks == 1


def test_the_same_visit_is_found_however_often_it_comes(tmp_path):
    walkers = [walker(start, size=(6, 4), way=(60, 80)) for start in range(15, 120, 10)]
    as_by_default(yard(tmp_path / "in.mp4", 125, *walkers), 11)


def test_someone_before_the_tree_is_found(tmp_path):
    visit = walker(70.5, row=8, size=(20, 9), shade=245, way=(0, 30))
    assert as_by_default(yard(tmp_path / "in.mp4", 90, tree, visit), 1).decoded < 0.5


def test_it_stays_awake_for_a_sitter_who_hardly_stirs(tmp_path):
    def sitter(frame, time):
        walker(10, 3, 40, (50, 30), way=(0, 80))(frame, time)
        walker(50, 3, 40, (50, 30), way=(80, 0))(frame, time)
        if 13 <= time < 50:
            frame[40:90, 80:110] = 235
            frame[50:56, (left := 84 + round(time * 7) % 16) : left + 6] = 150

    taken = api.run(yard(tmp_path / "in.mp4", 70, sitter), shortest=3, rows=["activity"]).rows
    assert sum(10 <= row["time"] < 53 for row in taken["activity"]) == 43 * RATE


def test_a_recording_is_cut_less_often_if_its_key_frames_will_do():
    for promise, cuts in (3, []), (1, [120, 240, 360]):
        with open_video(long_clip(), shortest=promise) as video:
            assert [*cuts_of(video.info)] == pytest.approx(cuts)


def test_a_lamp_that_keeps_switching_does_not_blind_it(tmp_path):
    def lamp(frame, time):
        frame[30:100, 10:140] += 60 * (time % 6 < 3 and time < 50)

    video = yard(tmp_path / "in.mp4", 80, lamp, walker(64.5, size=(8, 5), way=(40, 80)))
    assert spans(api.run(video, shortest=3))[-1] == pytest.approx((64.5, 67.5), abs=0.5)


def test_what_is_ignored_does_not_wake_it(tmp_path):
    road = [walker(start, 4, row=4) for start in range(0, 60, 4)]
    video = yard(tmp_path / "in.mp4", 60, *road, walker(40.2, row=70))
    assert as_by_default(video, 1, ignore="0,0,160,28").decoded < 0.25
    busy = api.run(video, shortest=3)
    assert (busy.decoded, busy.why_decoded) == (1, "the picture keeps changing")
    assert busy.rows == api.run(video).rows


def test_a_long_wake_takes_ever_fewer_samples():
    gate, time, asked = Gate(Grid(160, 120, 1, 1, 0.1)), 0.0, 0
    while time < 120:
        gate.note([(0, time, 0.0, NO_BLOBS)])
        awake, closely = gate.answer(time + 2, np.ones((30, 40), np.float32))
        time, asked = time + 2 + awake, asked + 1
    assert asked < 13 and not closely


def test_the_closing_line_and_json_say_how_much_was_decoded(visited, capsys):
    assert bgcli("run", visited, "--config", "quick", "--json") == 0
    out, said = capsys.readouterr()
    figures = json.loads(out)
    assert 0.1 < figures["decoded"] < 0.4 and figures["why_decoded"] is None
    assert said.rstrip().endswith(f"; decoded {figures['decoded']:.0%}")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (("--shortest", 1), "its key frames are over 1.4 s apart"),
        (("--out", "mask.mp4"), "an output shows every frame"),
        (("--overlay", "o.mp4", "--draw", "boxes"), "an output shows every frame"),
        (("--algo", "mog2"), "the model needs every frame"),
        (("--save-model", "m.npz"), "the model needs every frame"),
        (("--subjects", 1), "--subjects needs every frame"),
        (("--min-share", "1%"), "--min-share needs every frame"),
    ],
)
def test_why_all_was_decoded(visited, options, why, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert bgcli("run", visited, "--shortest", 3, "--activity", "a.csv", *options) == 0
    assert capsys.readouterr().err.rstrip().endswith(f"decoded 100%, since {why}")
    assert (len(rows("a.csv")) == 60 * RATE) == ("every frame" in why)


def test_pages_and_clips_show_the_whole_visit(visited, tmp_path):
    outputs = {"clips": tmp_path / "clips", "review": tmp_path / "page", "reel": tmp_path / "r.mp4"}
    result = api.run(visited, config="quick", heat_map=tmp_path / "heat.png", **outputs)
    assert result.events == 1 and result.decoded < 0.4
    assert len([*api.frames(tmp_path / "clips/event-0001.mp4")]) >= 3 * RATE
    assert 3 * RATE <= len([*api.frames(tmp_path / "r.mp4")]) <= 5 * RATE


def test_pieces_give_the_same_bytes_however_they_are_run(tmp_path, monkeypatch):
    monkeypatch.setattr("bgcli.media.reading.cuts._WHEN_DOZING", 1)
    ways = {"one": ("--jobs", 1, "--batch", 3), "two": ("--jobs", 2, "--index", tmp_path / "i.db")}
    for name, options in ways.items():
        given = flags(tables(tmp_path / name))
        assert bgcli("run", long_clip(), "--shortest", 3, *given, *options) == 0
    assert bgcli("run", tmp_path / "i.db", *flags(tables(tmp_path / "again"))) == 0
    assert written(tmp_path / "one") == written(tmp_path / "two") == written(tmp_path / "again")
    default = api.run(long_clip(), **tables(tmp_path / "default"))
    assert len(rows(tmp_path / "one/activity.csv")) < 0.75 * default.frames
    for table in "crossings", "counts", "events":
        got = rows(tmp_path / f"one/{table}.csv")
        for row, right in zip(got, default.rows[table], strict=True):
            for column in {"time", "start", "end", "count"} & set(row):
                assert row[column] == pytest.approx(right[column], abs=0.3)
    assert len(rows(tmp_path / "one/tracks.csv")) == default.tracks


def test_progress_counts_what_is_skipped(visited):
    reports = []
    result = api.run(visited, shortest=3, progress=lambda *report: reports.append(report))
    assert reports[-1] == pytest.approx((600, 600), abs=2) and result.frames < 250


def test_a_card_gives_the_same_records(visited, device):
    settings = Settings.resolve({"config": "quick"})
    jobs = (RunJob(visited, settings, rows=["objects"], device=each) for each in (device, None))
    results = [job.run() for job in jobs]
    assert results[0].rows["objects"]
    assert len({(str(each.rows), each.decoded) for each in results}) == 1


def test_a_file_that_is_cut_short_is_still_reported(visited, tmp_path):
    ffmpeg("-i", visited, "-c", "copy", whole := tmp_path / "in.ts")
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size // 3 // 188 * 188 + 90])
    assert api.run(whole, shortest=3).damaged


def test_a_batch_uses_it(visited, tmp_path, capsys):
    options = "--out-dir", tmp_path, "--config", "quick", "--events", "{stem}.csv"
    assert bgcli("batch", visited, *options, "--json") == 0
    out, said = capsys.readouterr()
    assert 0.1 < (share := json.loads(out)["decoded"]) < 0.4 and f"decoded {share:.0%}" in said
    assert len(rows(tmp_path / "in.csv")) == 1 and rows(tmp_path / "report.csv")[0]["frames"] < 200


def test_a_preset_reads_every_picture_of_what_may_be_a_time_lapse(visited, tmp_path):
    ffmpeg("-i", visited, "-c:v", "mjpeg", "-q:v", 3, stills := tmp_path / "in.avi")
    preset, promised = api.run(stills, config="quick"), api.run(stills, shortest=3)
    assert (preset.frames, preset.why_decoded) == (60 * RATE, "it may be a time lapse")
    assert promised.decoded < 0.4 and spans(promised) == pytest.approx(np.array([[30.7, 33.7]]))


def test_it_sleeps_in_pieces_that_take_every_third_frame(monkeypatch):
    monkeypatch.setattr("bgcli.media.reading.cuts._WHEN_DOZING", 1)
    assert api.run(long_clip(), shortest=3, step=3, start=0.1, jobs=1).decoded < 0.8
