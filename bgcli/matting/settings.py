"""What `--set` can change."""

from collections.abc import Mapping
from typing import Any

from bgcli.errors import UsageError
from bgcli.media import Name
from bgcli.parameters import Parameter, resolve
from bgcli.presets import load_config

PARAMETERS = (
    Parameter(
        "sensitivity",
        1.0,
        "raise it for holes in the subject, lower it for stray background",
        0.1,
        10,
    ),
    Parameter("shadows", True, "treat shadows as background"),
    Parameter("exposure", True, "fit the plate to each frame's gain and white balance"),
    Parameter("align", True, "move the plate when the camera is bumped"),
    Parameter("steady", True, "average the matte over time where the picture stands still"),
    Parameter(
        "refine",
        "sampling",
        "which patches are solved again at full size",
        choices=("sampling", "thresholding", "full"),
    ),
    Parameter("refine_share", 0.08, "sampling: at most this share, worst first", 0, 1),
    Parameter("refine_threshold", 0.1, "thresholding: those with a larger error", 0, 1),
    Parameter(
        "blur", 0.02, "the radius of --replace blur, as a share of the longer side", 0.002, 0.2
    ),
)


def resolve_settings(given: Mapping[str, object] | None = None, config: Name | None = None) -> Any:
    """A config holds the parameters at its top, or under [set]. `given` wins over it."""
    if not isinstance(given, Mapping | None):
        raise UsageError(f"set must map names to values, as in {{'shadows': False}}; got {given!r}")
    saved = load_config(config, "matte")
    if isinstance(saved.get("set"), dict):
        saved |= saved.pop("set")
    return resolve(PARAMETERS, {**saved, **(given or {})}, "matte")
