"""The models' hot loops stay vector code. One index that is no ramp would slow them in silence."""

from collections import Counter

import pytest

import bgcli
from bgcli.compiler.frontend.tracing import trace
from bgcli.compiler.llvm.machine_code import host_vectors
from bgcli.compiler.llvm.memory import Memory
from bgcli.compiler.llvm.vector_code import vector_code
from bgcli.devices.cpu import CpuDevice
from tests import scenes

# The accesses that each kernel makes lane by lane: tables, and slots that are chosen at random.
HOT_KERNELS = {
    "steady": {"weigh": 4, "learn": 0},
    **{name: {name: 0} for name in ("gaussian", "mog", "mog2", "knn", "cnt", "lsbp")},
    "gmg": {"gmg": 6},
    "gsoc": {"gsoc": 0},
}


@pytest.mark.parametrize("algo", HOT_KERNELS)
def test_hot_kernels_move_whole_vectors(algo, monkeypatch):
    device, tally = CpuDevice(1), Counter()
    bgcli.create(algo, device=device).apply_batch(scenes.busy(4))
    launched = {kernel.function.__name__: (kernel, fixed) for kernel, fixed in device._launchers}

    def counting(access):
        def counted(memory, place, *rest):
            if any(index.lanes for index in place.indices):
                tally["whole" if place.own_tile or memory.run_of(place) else "by lane"] += 1
            return access(memory, place, *rest)

        return counted

    for name in "load", "store":
        monkeypatch.setattr(Memory, name, counting(getattr(Memory, name)))
    for name, allowed in HOT_KERNELS[algo].items():
        tally.clear()
        kernel, fixed = launched[name]
        vector_code(trace(kernel, fixed), kernel.lanes, vectors=host_vectors(), locks=True)
        assert kernel.narrow_lanes >= 8
        assert tally["whole"] > 10 and tally["by lane"] <= allowed, (name, tally)
