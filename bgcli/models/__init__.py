"""The background subtractors."""

from typing import Any

from bgcli.devices import Device, get_device
from bgcli.errors import BgcliError, UsageError
from bgcli.image.cleanup import CleanUp
from bgcli.models.base import STORED_KIND, Subtractor
from bgcli.models.cnt import Cnt
from bgcli.models.gaussian import Gaussian
from bgcli.models.gmg import Gmg
from bgcli.models.gsoc import Gsoc
from bgcli.models.knn import Knn
from bgcli.models.lsbp import Lsbp
from bgcli.models.mog import Mog
from bgcli.models.mog2 import Mog2
from bgcli.models.steady.method import Steady
from bgcli.options import suggest
from bgcli.storage import Target, open_model

__all__ = ["DEFAULT_METHOD", "METHODS", "Subtractor", "create", "load", "method_named"]

METHODS: dict[str, type[Subtractor]] = {
    method.name: method for method in (Steady, Gaussian, Mog, Mog2, Knn, Cnt, Gmg, Gsoc, Lsbp)
}
DEFAULT_METHOD = "steady"


def method_named(algo: str) -> type[Subtractor]:
    name = str(algo).strip().lower()
    if name not in METHODS:
        raise UsageError(f"algo {algo!r} is not a method; {suggest(name, METHODS)}")
    return METHODS[name]


def create(
    algo: str = DEFAULT_METHOD,
    *,
    device: str | Device = "auto",
    threads: int | None = None,
    seed: int = 0,
    shadows: bool = True,
    clean_up: CleanUp | None = None,
    **parameters: Any,
) -> Subtractor:
    """A new model. `bgcli algos NAME` lists a method's parameters.

    With `shadows=False`, shadows are background (0) instead of 127.
    """
    method = method_named(algo)
    return method(
        get_device(device, threads), parameters, seed=seed, shadows=shadows, clean_up=clean_up
    )


def load(
    path: Target,
    *,
    algo: str | None = None,
    device: str | Device = "auto",
    threads: int | None = None,
    shadows: bool = True,
    clean_up: CleanUp | None = None,
    **parameters: Any,
) -> Subtractor:
    """A model that `save` stored, on any device. `algo` and `parameters`, if given, must match."""
    expected = algo and method_named(algo)
    chosen = get_device(device, threads)
    with open_model(path, [STORED_KIND]) as stored:
        details = stored.details
        if details["method"] not in METHODS:
            raise BgcliError(
                f"{path} holds the unknown method {details['method']!r}; upgrade bgcli"
            )
        method = METHODS[details["method"]]
        if expected and expected is not method:
            raise UsageError(f"{path} holds a {method.name} model, not {algo}; use {method.name}")
        kept = details["parameters"]
        for name, value in vars(method.parameter_class.resolve(kept | parameters)).items():
            if value != kept.get(name, value):
                raise UsageError(
                    f"{path} was saved with {name}={kept[name]}, not {value}; leave {name} out"
                )
        model = method(chosen, kept, seed=int(details["seed"]), shadows=shadows, clean_up=clean_up)
        model.restore(stored)
    return model
