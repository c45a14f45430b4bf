"""Several methods for one job, as `compare`, `eval` and `bench` take them."""

from collections.abc import Mapping, Sequence
from typing import Any

from bgcli.errors import UsageError
from bgcli.models import method_named
from bgcli.parameters import resolve, respelt, suggest

Group = dict[str, dict[str, Any]]


def choose_methods(algos: Sequence[str], parameters: Mapping[str, object]) -> Group:
    """Each method's name, with those of `parameters` that it has. `a,b` names two methods."""
    group: Group = {}
    known: list[str] = []
    for method in (method_named(name) for algo in algos for name in algo.split(",")):
        names = [parameter.name for parameter in method.declared]
        parameters = respelt(parameters, names)
        group[method.name] = {key: parameters[key] for key in parameters if key in names}
        resolve(method.declared, group[method.name], method.name)
        known += [name for name in names if name not in known]
    if unknown := [key for key in parameters if key not in known]:
        raise UsageError(
            f"no chosen method has a parameter {unknown[0]!r}; {suggest(unknown[0], known)}"
        )
    return group
