"""Video in and out, through ffmpeg.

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
    Name,
    check_image_name,
    is_image,
    list_images,
    read_image,
    resize,
    write_image,
)
from bgcli.media.reading.reader import Batch, Pixels, Times, Video, VideoInfo
from bgcli.media.reading.sequences import is_pattern
from bgcli.media.reading.sources import Source, frames, is_stream, open_video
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
    "RecordWriter",
    "Source",
    "Times",
    "Video",
    "VideoInfo",
    "VideoWriter",
    "can_hold",
    "check_format",
    "check_image_name",
    "check_records_name",
    "format_time",
    "frames",
    "is_image",
    "is_pattern",
    "is_stream",
    "list_images",
    "open_video",
    "parse_time",
    "read_image",
    "resize",
    "write_image",
]
