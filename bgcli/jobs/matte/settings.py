"""Every option of `matte`, for the command line, configs and the API."""

import os
from typing import TYPE_CHECKING

from bgcli.jobs.settings import ConfigOptions, JobOptions
from bgcli.options import option, path

if TYPE_CHECKING:
    from bgcli.media import Pixels


def picture(value: "str | os.PathLike[str] | Pixels", name: str) -> "str | Pixels":
    """Pixels are checked where they are used."""
    return path(value, name) if isinstance(value, str | os.PathLike) else value


class MatteSettings(JobOptions, ConfigOptions):
    owner = "matte"

    plate: "str | Pixels | None" = option(
        None,
        "The OLD background: the same scene, empty. Default: built from INPUT.",
        read=picture,
        metavar="IMAGE",
    )
    replace: "str | Pixels | None" = option(
        None,
        "The NEW background: an image, a video, a colour (green, '#00b140') or blur.",
        read=picture,
        metavar="WHAT",
    )
    out: str | None = option(
        None, "The result, with sound. Without --replace transparent: .webm, .mov, .mkv or PNG."
    )
    alpha: str | None = option(None, "The opacity, exactly, as a grey video or PNG.")
    background: str | None = option(None, "Save the plate that was built.", metavar="IMAGE")
    model: str | None = option(
        None,
        "A person segmenter, a BackgroundMattingV2 export, or none for the plate alone. "
        "Default: a small segmenter, downloaded once.",
        metavar="ONNX",
    )
