"""Cores and memory as containers, systemd and Slurm limit them."""

import os

import pytest

from bgcli.devices import host

MIB = 1 << 20


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """Cores and memory on a machine of 16 cores whose control groups hold these files."""

    def read(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return host.available_cores(), host.available_memory()

    monkeypatch.setattr(host, "_CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(host, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    return read


def test_a_containers_limits(limits):
    assert limits("0::/", {"cpu.max": "250000 100000", "memory.max": 50 * MIB}) == (3, 50 * MIB)


def test_the_tightest_of_nested_limits_holds(limits):
    files = {"job/step/cpu.max": "max 100000", "job/cpu.max": "50000 100000"}
    files |= {"job/step/memory.max": 60 * MIB, "job/memory.max": 40 * MIB, "other/memory.max": 1}
    assert limits("0::/job/step", files) == (1, 40 * MIB)


def test_version_1_where_the_container_sees_its_own_group_as_the_root(limits):
    files = {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}
    files |= {"memory/memory.limit_in_bytes": 30 * MIB}
    assert limits("4:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f", files) == (2, 30 * MIB)


def test_no_limit(limits):
    files = {"memory.max": "max", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}
    cores, memory = limits("0::/\n3:cpu:/", files)
    assert cores == 16 and memory > 60 * MIB
