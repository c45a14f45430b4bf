"""Holds every kernel to one result on all devices, and compiles its CUDA text for a real card."""

import importlib
import pkgutil
import re

import numpy as np
import pytest

import bgcli.kernels
from bgcli.compiler.cuda.text import OPTIONS, cuda_text
from bgcli.compiler.frontend.tracing import trace
from bgcli.devices.cpu import CpuDevice
from bgcli.kernels.language import Kernel
from tests.proofs import workloads
from tests.simulated_cuda import SimulatedCard


def modules_of(package):
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(module.name) for module in found]


def kernels_in(module):
    return {
        thing
        for thing in vars(module).values()
        if isinstance(thing, Kernel) and thing.function.__module__ == module.__name__
    }


modules_of(workloads)
each_workload = pytest.mark.parametrize("name", workloads.WORKLOADS)


def compile_for_card(code):
    """The PTX and the assembler's report, with the options that CuPy adds to ours."""
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc")
    program = nvrtc.createProgram(code, "kernel.cu", [], [])
    options = [*OPTIONS, "-ftz=true", "-arch=sm_90", "--ptxas-options=-v"]
    try:
        try:
            nvrtc.compileProgram(program, options)
        except nvrtc.NVRTCError:
            pytest.fail(nvrtc.getProgramLog(program))
        return nvrtc.getPTX(program).decode(), nvrtc.getProgramLog(program)
    finally:
        nvrtc.destroyProgram(program)


def test_every_kernel_has_a_workload():
    claimed = {module for _, modules in workloads.WORKLOADS.values() for module in modules}
    assert {module for module in modules_of(bgcli.kernels) if kernels_in(module)} == claimed


@each_workload
def test_results_equal_one_cpu_threads(name, device):
    workload, _ = workloads.WORKLOADS[name]
    expected = list(workload(CpuDevice(1)))
    assert any(np.ptp(np.asarray(each, float)) > 0 for each in expected), "nothing to compare"
    for actual, wanted in zip(workload(device), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)
        assert np.isfinite(wanted).all()


@each_workload
def test_cuda_text_compiles_without_spills(name):
    workload, modules = workloads.WORKLOADS[name]
    card = SimulatedCard()
    list(workload(card))
    missed = set().union(*map(kernels_in, modules)) - {kernel for kernel, _ in card.compiled}
    assert not [kernel.function.__name__ for kernel in missed]
    for kernel, fixed in card.compiled:
        code, label = cuda_text(trace(kernel, fixed)), kernel.function.__name__
        ptx, report = compile_for_card(code)
        usage = re.search(r"(\d+) bytes stack frame, (\d+) bytes spill stores", report)
        assert usage.groups() == ("0", "0"), label
        assert "fma.rn" not in ptx, label
        assert ".f64" not in ptx or "double" in code, label
