"""Video in and out.

with open_video("in.mp4") as video, Outputs(video.info.files) as outputs:
    masks = VideoWriter(outputs, "mask.mp4", video.info, "mask", option="--out")
    table = RecordWriter(outputs, "means.csv", ["time", "mean"], option="--means")
    for batch in video.batches():
        masks.write(batch.frames[..., 0], batch.times)
        table.write(zip(batch.times, batch.frames.mean(axis=(1, 2, 3))))
    write_image(outputs.file("last.png", "--picture"), batch.frames[-1])
damaged = bool(video.damage)
"""

from bgcli.media.images import (
    check_image_name,
    is_image,
    list_images,
    read_image,
    resize,
    write_image,
)
from bgcli.media.levels import ValueRange, parse_range
from bgcli.media.patterns import is_pattern
from bgcli.media.pixels import Name, Pixels, Times, check_size
from bgcli.media.reading.info import Selection, VideoInfo
from bgcli.media.reading.reader import Batch, Planes, Video
from bgcli.media.reading.sniffing import made_by_bgcli
from bgcli.media.reading.sources import Source, frames, is_stream, key_frames, open_video, reopen
from bgcli.media.times import format_time, parse_time
from bgcli.media.writing.formats import Kind, can_hold, check_format
from bgcli.media.writing.outputs import Outputs
from bgcli.media.writing.records import RecordWriter, check_records_name
from bgcli.media.writing.writer import VideoWriter

__all__ = [
    "Batch",
    "Kind",
    "Name",
    "Outputs",
    "Pixels",
    "Planes",
    "RecordWriter",
    "Selection",
    "Source",
    "Times",
    "ValueRange",
    "Video",
    "VideoInfo",
    "VideoWriter",
    "can_hold",
    "check_format",
    "check_image_name",
    "check_records_name",
    "check_size",
    "format_time",
    "frames",
    "is_image",
    "is_pattern",
    "is_stream",
    "key_frames",
    "list_images",
    "made_by_bgcli",
    "open_video",
    "parse_range",
    "parse_time",
    "read_image",
    "reopen",
    "resize",
    "write_image",
]
