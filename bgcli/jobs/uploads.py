"""A batch's way onto a model's device."""

from bgcli.image.yuv import YuvFrames, matrix_for
from bgcli.kernels.image.yuv import Planes
from bgcli.media import Batch
from bgcli.models import Subtractor
from bgcli.models.segmentation import Frames


def upload_for(model: Subtractor, batch: Batch) -> Frames:
    """The decoder's planes where they serve. It may run while the model has the batch before."""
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
