"""What `--model` names: a person segmenter, a matting network, or none."""

import importlib.util
import os

from bgcli.devices import Device
from bgcli.errors import BgcliError, UsageError
from bgcli.matting.hub import RuntimeMissing, default_model
from bgcli.matting.network import INPUTS, OUTPUTS, NetworkMatte
from bgcli.matting.person import PersonSegmenter
from bgcli.matting.runtime import REMEDY, Network
from bgcli.media import Name

Model = PersonSegmenter | NetworkMatte | None


def open_model(device: Device, shape: tuple[int, int], name: Name | None) -> Model:
    """Without a name it is the default segmenter, which may be `ModelUnavailable`."""
    if isinstance(name, str) and name.lower() == "none" and not os.path.isfile(name):  # noqa: PTH113
        return None
    if importlib.util.find_spec("onnxruntime") is None:
        if name is None:
            raise RuntimeMissing("onnxruntime is not installed")
        raise BgcliError(f"--model needs onnxruntime; {RuntimeMissing.remedy}")
    network = Network(default_model() if name is None else name, device)
    if len(network.inputs) == len(network.outputs) == 1:
        return PersonSegmenter(device, network)
    if set(network.inputs) == set(INPUTS) and set(OUTPUTS) <= set(network.outputs):
        return NetworkMatte(device, shape, network)
    raise UsageError(
        f"{name} takes {', '.join(network.inputs)} and gives {', '.join(network.outputs)}, but a "
        "person segmenter has one input and one output, and a matting model takes src, bgr and "
        f"gives pha, fgr; {REMEDY}"
    )
