"""Several methods for one job, as `compare`, `eval` and `bench` take them."""

from collections.abc import Mapping, Sequence
from typing import Any

from bgcli.models import method_named
from bgcli.options import refuse_unknown, respelt

Group = dict[str, dict[str, Any]]


def choose_methods(algos: Sequence[str], parameters: Mapping[str, object]) -> Group:
    """Each method's name, with those of `parameters` that it has."""
    group: Group = {}
    known: list[str] = []
    for method in map(method_named, algos):
        names = method.parameter_class.declared
        parameters = respelt(parameters, names)
        group[method.name] = {key: parameters[key] for key in parameters if key in names}
        method.parameter_class.resolve(group[method.name])
        known += [name for name in names if name not in known]
    refuse_unknown(parameters, known, "no chosen method has a parameter")
    return group
