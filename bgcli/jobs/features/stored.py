"""Opens the models that `lbp train` and `haar train` save."""

from typing import TypeVar

from bgcli.detection.detector import Detector
from bgcli.detection.recogniser import Recogniser
from bgcli.devices import Device, get_device
from bgcli.image.classifiers import Classifier
from bgcli.storage import Target, open_model
from bgcli.texture.classifier import TextureClassifier

Model = TypeVar("Model", Recogniser, TextureClassifier)


def load_kind(kind: type[Model], path: Target, device: Device) -> Model:
    with open_model(path, [kind.KIND]) as stored:
        return kind.restore(stored, device)


def load_classifier(
    path: Target, *, device: str | Device = "auto", threads: int | None = None
) -> Classifier:
    """A model of either kind, to `classify` images or `label` boxes with."""
    chosen = get_device(device, threads)
    with open_model(path, [Recogniser.KIND, TextureClassifier.KIND]) as stored:
        kind = Recogniser if stored.kind == Recogniser.KIND else TextureClassifier
        return kind.restore(stored, chosen)


def load_detector(
    path: Target, *, device: str | Device = "auto", threads: int | None = None, **parameters: object
) -> Detector:
    """A `haar train` model, to `detect` with. The parameters are `haar detect`'s options."""
    return Detector(load_kind(Recogniser, path, get_device(device, threads)), parameters)
