"""Pictures in and out, for programs that use bgcli."""

from bgcli.media import Outputs, VideoInfo, VideoWriter, read_image

__all__ = ["Outputs", "VideoInfo", "VideoWriter", "read_image"]
