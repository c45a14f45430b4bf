"""A batch's way onto a model's device."""

from bgcli.image.yuv import YuvFrames, converts_as_ffmpeg, ffmpeg_rounds_otherwise, matrix_for
from bgcli.kernels.image.yuv import Planes
from bgcli.media import Batch, VideoInfo
from bgcli.models import Subtractor
from bgcli.models.preview import ShrunkBatch
from bgcli.models.segmentation import Frames

_WORTH_CONVERTING = 1280 * 720  # pixels; below this the launch costs what it saves


def wants_planes(model: Subtractor, info: VideoInfo) -> bool:
    """Planes are half the bytes, and a kernel converts them sooner than the reader does."""
    _, width, channels = shape = model.shape
    as_stored = bool(info.header and info.header.pixel_format in ("yuv420p", "yuvj420p"))
    as_stored &= channels == 3 and not info.selection.shrinks(info.width, info.height)
    is_worth_it = model.device.name != "cpu" or shape.pixels >= _WORTH_CONVERTING
    is_worth_it |= ffmpeg_rounds_otherwise()
    return model.takes_planes() or (as_stored and is_worth_it and converts_as_ffmpeg(width))


def upload_for(model: Subtractor, batch: Batch) -> Frames:
    """The decoder's planes where they serve. It may run while the model has the batch before."""
    if isinstance(batch, ShrunkBatch):
        return batch.cells
    decoded = batch.planes
    if not decoded or (any(each.interlaced for each in decoded) and not model.takes_planes()):
        return model.device.send([batch.frames.reshape(-1, *model.shape)])[0]
    on_host = [array for each in decoded if each.is_on_host for array in each[:3]]
    sent = iter(model.device.send(on_host) if on_host else ())
    planes = [
        Planes(next(sent), next(sent), next(sent), 1) if each.is_on_host else Planes(*each[:3], 2)
        for each in decoded
    ]
    matrix = matrix_for(decoded[0].matrix, decoded[0].full_range, grey=model.shape.channels == 1)
    return YuvFrames(planes, matrix, *model.shape[:2])
