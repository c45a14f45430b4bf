import functools
import os
from pathlib import Path

import pytest

from bgcli import BgcliError
from bgcli.compiler.llvm.machine_code import host_vectors
from bgcli.devices import get_device
from bgcli.devices.cpu import CpuDevice
from tests import simulated_cuda

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# No test reaches the model hub, or finds a model that its user has downloaded.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(Path(__file__).with_name("no-models")))


@pytest.fixture(scope="session")
def data():
    """Public research footage, which its licences keep out of the repository."""
    if not DATA.is_dir():
        pytest.skip("the evaluation data is not beside the checkout")
    return DATA


@functools.cache
def open_device(kind):
    if kind == "cpu":
        return CpuDevice(3)
    if kind == "other-cpu":  # the code for AVX-512 if this processor lacks it, and the reverse
        return CpuDevice(1, vectors="avx2" if host_vectors() == "avx512" else "avx512")
    if kind == "host-card":
        return simulated_cuda.SimulatedCard(1)  # not the current one, unless bgcli makes it so
    try:
        return get_device("cuda")
    except BgcliError as error:
        pytest.skip(f"needs a card: {error}")


@pytest.fixture(autouse=True)
def nothing_goes_wrong_on_a_simulated_card():
    yield
    simulated_cuda.check()


@pytest.fixture(
    params=["cpu", "other-cpu", "host-card", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def device(request):
    """Each way in which a kernel can run."""
    return open_device(request.param)
