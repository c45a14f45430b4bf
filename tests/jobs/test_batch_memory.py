"""How many workers a batch starts, and on which cards."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from bgcli.jobs.batch import spreading
from bgcli.jobs.batch.inputs import Input
from bgcli.jobs.batch.plan import plan
from bgcli.jobs.run import Settings
from bgcli.jobs.workers import processes, sizing
from bgcli.jobs.workers.cluster import card_for, place_on_machine
from tests.footage import clip, ffmpeg

GIB = 1 << 30


@pytest.fixture(scope="module")
def full_hd(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "large.mp4"
    ffmpeg("-f", "lavfi", "-i", "color=s=1920x1080", "-frames:v", 2, "-preset", "ultrafast", path)
    return path


@pytest.fixture
def workers(monkeypatch, full_hd):
    """Workers by device, on a machine of 16 cores whose cards have so many GiB free."""

    def count(*free, host=128, **options):
        cards = {
            f"cuda:{n}": SimpleNamespace(name=f"cuda:{n}", free_memory=lambda gib=gib: gib * GIB)
            for n, gib in enumerate(free)
        }
        cpu = sizing.get_device("cpu", 1)
        monkeypatch.setattr(sizing, "get_device", lambda name, threads=1: cards.get(name, cpu))
        monkeypatch.setattr(sizing, "card_count", cards.__len__)
        monkeypatch.setattr(spreading, "available_cores", lambda: 16)
        monkeypatch.setattr(sizing, "available_memory", lambda: host * GIB)
        inputs = [Input(Path("missing.mp4"))] * 8 + [Input(clip("short.mp4"))] * 8
        tasks = plan(inputs + [Input(full_hd)] * 8, Settings(**options), Path("out"))
        monkeypatch.setattr(processes, "Processes", lambda devices, *_: Counter(devices))
        monkeypatch.setattr(spreading, "announce", lambda device: None)
        return spreading.pool_for(tasks, cards.get("cuda:0", cpu))

    return count


def test_a_cards_memory_is_budgeted_from_the_state_and_a_context(workers):
    assert workers(8, algo="gmg") == {"cuda:0": 4}  # each takes 1,251 MiB before its context
    assert workers(8, algo="gmg", scale=0.25) == {"cuda:0": 11}
    assert workers(1, algo="gmg") == {"cuda:0": 1}


def test_workers_share_a_large_card_up_to_the_cores(workers):
    assert workers(78, algo="gmg") == {"cuda:0": 16}
    assert workers(78, algo="gmg", threads=4) == {"cuda:0": 4}
    assert workers(78, algo="gmg", jobs=20) == {"cuda:0": 20}


def test_cards_are_dealt_while_they_have_room(workers):
    assert workers(78, 4, 1, algo="gmg") == {"cuda:0": 14, "cuda:1": 2}
    assert workers(78, 78, algo="gmg", device="cuda:0") == {"cuda:0": 16}


def test_the_hosts_memory_limits_workers_too(workers):
    assert workers(host=8, algo="gmg") == {"cpu": 4}
    assert workers(host=8, algo="cnt")["cpu"] > 8


def test_each_machine_of_a_cluster_deals_its_own_cards(monkeypatch):
    threads = {"tcp://a:1": 2, "tcp://b:1": 1, "tcp://a:2": 2, "tcp://b:2": 1}
    assert [place_on_machine(address, threads) for address in threads] == [0, 0, 2, 1]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert [card_for(place, 2) for place in range(3)] == [0, 1, 0]
    for place, visible in enumerate(["0,1,2", "1,2,0", "2,0,1"]):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert visible.split(",")[card_for(place, 3)] == str(place)
