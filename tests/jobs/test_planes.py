"""Runs that take the decoder's planes, on each device. None of this needs the ffmpeg program."""

from pathlib import Path

import av
import numpy as np
import pytest

import bgcli
from bgcli.jobs.run import segmenter
from bgcli.jobs.run.job import RunJob
from bgcli.jobs.run.settings import Settings
from bgcli.jobs.run.wanted import Wanted
from bgcli.media import open_video, read_image
from bgcli.media.reading.decoder import Decoder
from bgcli.models.uploads import upload_for
from tests.conftest import open_device
from tests.simulated_cuda import runtime

STREET = Path(__file__).parents[2] / "samples/street.mp4"
SHRUNK = {"working_size": 120, "end": 2}


def records(folder, device, source=STREET, **options):
    names = {name: folder / f"{name}.csv" for name in ("objects", "events", "activity")}
    RunJob(source, Settings.resolve(names | options), device=device).run()
    texts = [path.read_text() for path in names.values()]
    assert texts[0].count("\n") > 20
    return texts


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("colour_space", [1, 6])
def test_a_method_that_wants_bgr_gets_the_readers_own(
    tmp_path, monkeypatch, colour_space, full_range
):
    with av.open(tmp_path / "noise.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=328, height=242, pix_fmt="yuv420p")
        codec = stream.codec_context
        codec.colorspace, codec.color_range = colour_space, 1 + full_range
        noise = np.random.default_rng(0).integers(0, 256, (363, 328), "u1")
        file.mux(stream.encode(av.VideoFrame.from_ndarray(noise, "yuv420p")) + stream.encode())
    monkeypatch.setattr("bgcli.models.uploads._WORTH_CONVERTING", 0)
    options = {"algo": "gaussian", "background": tmp_path / "seen.png", "device": "cpu"}
    bgcli.run(tmp_path / "noise.mkv", **options)
    ((_, frame),) = bgcli.frames(tmp_path / "noise.mkv")
    np.testing.assert_array_equal(read_image(tmp_path / "seen.png"), frame)


@pytest.mark.parametrize("working_size", [120, 90])
@pytest.mark.parametrize("grey", [False, True])
def test_steady_sees_in_planes_what_it_sees_in_frames(working_size, grey):
    """The planes are not rounded. FFmpeg's frames are rounded down, by under 1.5 levels on average,
    and grey ones are rounded once more, by up to half a level."""
    seen = []
    for planes in False, True:
        settings = Settings.resolve({"working_size": working_size, "grey": grey})
        work = segmenter.Segmenter(settings, open_device("cpu"), Wanted())
        with open_video(STREET, start=4, grey=grey) as video:
            work.prepare(video.info)
            work.begin(video.info)
            frames = upload_for(work.model, next(video.batches(2, planes=planes)))
        cells = work.model.segment(frames, None, with_masks=False)
        seen.append(cells.colours / cells.level)
    differences = np.abs(seen[0] - seen[1])
    assert 0 < differences.max() < 2.5 + 0.5 * grey
    assert differences.mean(axis=(0, 1, 2)).max() < 1.5


def test_records_are_the_same_whichever_outputs_are_asked_for(tmp_path):
    cpu, options = open_device("cpu"), SHRUNK | {"min_area": 20, "ignore": "0,0,8%,100%"}
    more = {"out": f"{tmp_path}/masks/", "background": tmp_path / "b.png", "batch": 5}
    assert records(tmp_path, cpu, **options) == records(tmp_path, cpu, **options, **more)


@pytest.mark.parametrize(
    "options", [SHRUNK, SHRUNK | {"reset_above": 0.03}, {"algo": "cnt", "end": 2}]
)
def test_records_are_the_same_on_every_device(tmp_path, device, options):
    assert records(tmp_path, device, **options) == records(tmp_path, open_device("cpu"), **options)


def test_a_batch_on_a_card_is_one_graph_and_one_wait_and_no_picture_comes_back(tmp_path):
    totals = []
    for frames in 64, 96:
        runtime.counts.clear()
        options = SHRUNK | {"batch": 8, "end": frames / 25, "learning_rate": 0}
        records(tmp_path, open_device("host-card"), **options)
        totals.append(runtime.counts.copy())
    each = {name: count / 4 for name, count in (totals[1] - totals[0]).items()}
    assert each["graph launches"] == each["copies from host to card"] == 1
    assert each["waits"] == 2  # the other is the upload's, in another thread
    # Five of the blobs' tables and the frames' counts, and the log of the camera's moves, which
    # would otherwise cost a wait of its own. Their size shows that no masks are among them.
    assert each["copies from card to host"] <= 5 + 1
    with open_video(STREET) as video:
        assert each["bytes fetched"] < 8 * video.info.width * video.info.height


def test_a_card_that_cannot_decode_leaves_it_to_software(tmp_path, caplog):
    expected = records(tmp_path, open_device("cpu"), **SHRUNK)
    assert records(tmp_path, open_device("host-card"), decoder="cuda", **SHRUNK) == expected
    assert "is decoded in software" in caplog.text


@pytest.mark.gpu
@pytest.mark.parametrize(
    "options", [SHRUNK, {"algo": "cnt"}, SHRUNK | {"scale": 0.5}, {"start": 3}]
)
def test_decoding_on_the_card_changes_no_record(tmp_path, caplog, options):
    found = records(tmp_path, open_device("cuda"), decoder="cuda", **options)
    assert "in software" not in caplog.text
    assert found == records(tmp_path, open_device("cpu"), **options)


@pytest.mark.gpu
def test_software_takes_over_from_the_card_without_a_gap(tmp_path, caplog, monkeypatch):
    expected, decode, turns = records(tmp_path, open_device("cpu"), **SHRUNK), Decoder.decode, []

    def fail_once(decoder, packet):
        frames = decode(decoder, packet)
        turns.extend(frame for _, frame in frames if frame.format.name == "cuda")
        if decoder._codec.is_hwaccel and len(turns) > 30:
            decoder._faults.add("the card failed")
        return frames

    monkeypatch.setattr(Decoder, "decode", fail_once)
    assert records(tmp_path, open_device("cuda"), decoder="cuda", **SHRUNK) == expected
    assert "in software: the card failed" in caplog.text


@pytest.mark.parametrize("options", [{}, {"step": 2, "start": 0.5}])
def test_a_run_for_records_decodes_its_opening_once(tmp_path, monkeypatch, options):
    decoded, decode = [], Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda *given: decoded.append(1) or decode(*given))
    device, options = open_device("cpu"), options | {"working_size": 120}
    once, count = records(tmp_path, device, **options), len(decoded)
    assert records(tmp_path, device, heat_map=tmp_path / "heat.png", **options) == once
    assert count < 0.65 * (len(decoded) - count)
