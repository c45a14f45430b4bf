"""What `--set` can change."""

from bgcli.options import Options, option


class MatteParameters(Options):
    owner = "matte"

    sensitivity: float = option(
        1.0, "raise it for holes in the subject, lower it for stray background", 0.1, 10
    )
    shadows: bool = option(True, "treat shadows as background")
    exposure: bool = option(True, "fit the plate to each frame's gain and white balance")
    align: bool = option(True, "move the plate when the camera is bumped")
    steady: bool = option(True, "average the matte over time where the picture stands still")
    refine: str = option(
        "sampling",
        "which patches are solved again at full size",
        choices=("sampling", "thresholding", "full"),
    )
    refine_share: float = option(0.08, "sampling: at most this share, worst first", 0, 1)
    refine_threshold: float = option(0.1, "thresholding: those with a larger error", 0, 1)
    blur: float = option(
        0.02, "the radius of --replace blur, as a share of the longer side", 0.002, 0.2
    )
