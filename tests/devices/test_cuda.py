"""The CUDA device on simulated cards: the order of streams, and which card is used."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import bgcli
from bgcli.devices import choice
from bgcli.jobs import diagnosis
from tests import scenes
from tests.simulated_cuda import SimulatedCard, check, runtime, simulated_cupy
from tests.simulated_cuda.runtime import SCHEDULES

FRAMES = scenes.busy(24)


def through_lanes(device):
    return bgcli.create("mog2", device=device).apply_batch(FRAMES)


def sent_and_fetched(device):
    model, masks = bgcli.create("steady", device=device), []
    model.prepare(FRAMES.shape[1:])
    for batch in np.split(FRAMES, 3):
        with device.current():
            found = model.segment(*device.send([batch]), None, with_masks=True)
        masks += device.fetch([found.masks], wait=False)
        del found  # so that the next batch may get its memory
    device.fetch([])
    return np.concatenate(masks)


@pytest.fixture
def schedule():
    yield lambda name: setattr(runtime, "schedule", name)
    runtime.schedule = "late"


@pytest.mark.parametrize("name", SCHEDULES)
@pytest.mark.parametrize("work", [through_lanes, sent_and_fetched])
def test_results_do_not_depend_on_when_streams_run(schedule, name, work):
    schedule(name)
    np.testing.assert_array_equal(work(SimulatedCard(1)), work(choice.get_device("cpu")))


@pytest.mark.parametrize(
    ("work", "wait", "on_default_stream"),
    [
        (through_lanes, "wait_event", True),
        (through_lanes, "wait_event", False),
        (through_lanes, "synchronize", False),
        (sent_and_fetched, "wait_event", False),
        (sent_and_fetched, "synchronize", True),
        (sent_and_fetched, "synchronize", False),
    ],
)
def test_a_missing_wait_is_noticed(schedule, monkeypatch, work, wait, on_default_stream):
    stream_type = simulated_cupy().cuda.Stream
    kept = getattr(stream_type, wait)

    def leave_out(stream, *arguments):
        if (stream.ptr == 0) != on_default_stream:
            kept(stream, *arguments)

    monkeypatch.setattr(stream_type, wait, leave_out)
    expected, verdicts = work(choice.get_device("cpu")), []
    for name in SCHEDULES:
        schedule(name)
        simulated_cupy().get_default_pinned_memory_pool().free_all_blocks()  # it holds old results
        verdicts.append(np.array_equal(work(SimulatedCard(1)), expected))
        runtime.finish(0, 1)
    assert not all(verdicts)


def test_a_batch_of_steady_is_one_graph():
    card = SimulatedCard(1)
    model, frames = bgcli.create("steady", device=card), card.upload(FRAMES)
    model.apply_batch(frames[:16])
    runtime.counts.clear()
    model.apply_batch(frames[16:])
    assert (runtime.counts["graph launches"], runtime.counts["waits"]) == (1, 0)
    assert runtime.counts["kernel launches"] <= 8


def test_a_whole_run_leaves_the_graph_alone_that_another_thread_is_capturing(monkeypatch, tmp_path):
    card = SimulatedCard(1)
    monkeypatch.setattr(choice, "check_driver", lambda: None)
    source = Path(__file__).parents[2] / "samples/street.mp4"
    options = {"device": "cuda:1", "algo": "mog2", "end": 0.2, "scale": 0.25}
    with ThreadPoolExecutor(1) as other:
        meanwhile = partial(other.submit, bgcli.run, source, activity=tmp_path / "a.csv", **options)
        card.plan([lambda: meanwhile().result()])
    check()
    card.plan([simulated_cupy().cuda.runtime.deviceSynchronize])
    with pytest.raises(AssertionError, match="breaks a capture"):
        check()


def test_the_second_card_serves_while_the_first_is_current():
    card, cupy = SimulatedCard(1), simulated_cupy()
    models = [bgcli.create("mog2", device=device) for device in (card, "cpu")]
    for model in models:
        model.apply_batch(model.device.upload(FRAMES))
    np.testing.assert_array_equal(*(model.background() for model in models))
    picture = FRAMES[0, ..., 0].astype("f4")
    codes = bgcli.lbp(card.upload(picture), device=card)
    np.testing.assert_array_equal(card.download(codes), bgcli.lbp(picture, device="cpu"))
    assert cupy.cuda.runtime.getDevice() == 0


def test_a_run_on_the_second_card_takes_nothing_of_the_first(monkeypatch, tmp_path):
    simulated_cupy()
    monkeypatch.setattr(choice, "check_driver", lambda: None)
    runtime.contexts.clear()
    source = Path(__file__).parents[2] / "samples/street.mp4"
    options = {"objects": tmp_path / "o.csv", "save_model": tmp_path / "m.npz", "scale": 0.25}
    with ThreadPoolExecutor(1) as fresh_thread:
        result = fresh_thread.submit(bgcli.run, source, device="cuda:1", end=1, **options).result()
    assert (result.device, runtime.contexts) == ("cuda:1", {1})


@pytest.mark.parametrize("cache", ["cache", "file/cache"])
def test_cupy_loads_for_a_user_who_cannot_write_at_home(tmp_path, cache):
    pytest.importorskip("cupy_backends")
    (tmp_path / "file").touch()
    program = """if True:
        import sys
        from bgcli.devices import choice
        choice.check_driver = lambda: None
        print(choice.get_device("auto").name, "cupy" in sys.modules)
    """
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("CUPY_", "CUDA_"))}
    environment |= {"HOME": str(tmp_path / "file"), "BGCLI_CACHE_DIR": str(tmp_path / cache)}
    answer = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert answer.stdout.split()[1:] == [b"True"], answer.stderr


def test_the_report_finds_every_card_test_without_opencv_or_ffmpeg():
    root = Path(__file__).parents[2]
    places = re.search(r"tests=\((.*)\)", (root / "benchmarks/gpu_report.sh").read_text())[1]

    def collected(paths, missing):
        program = (
            f"import sys, pytest; sys.modules.update(dict.fromkeys({missing}));"
            f"sys.exit(pytest.main(['-q', '-m', 'gpu', '--collect-only', *{paths}]))"
        )
        lines = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True)
        return {line for line in lines.splitlines() if "::" in line}

    assert collected(places.split(), ["cv2", "imageio_ffmpeg"]) == collected([], []) != set()


def test_doctor_tries_the_cards_decoder(monkeypatch):
    simulated_cupy()
    for module in choice, diagnosis:
        monkeypatch.setattr(module, "check_driver", lambda: None)
    remedies = {finding.part: finding.remedy for finding in diagnosis.diagnose()}
    assert not remedies["card"] and "--decoder cuda" in remedies["decoder"]
