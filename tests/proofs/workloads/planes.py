import numpy as np

import bgcli
from bgcli.image.yuv import YuvFrames, matrix_for
from bgcli.kernels.image import yuv
from bgcli.kernels.steady import scaling
from tests import scenes
from tests.proofs.workloads import proves


def as_planes(device, pictures, chroma_step=1):
    """Three channels taken for Y, U and V, in rows that are longer than the picture."""

    def upload(plane):
        return device.upload(np.pad(plane.reshape(len(plane), -1), ((0, 0), (0, 6))))

    planes = []
    for picture in pictures:
        chromas = picture[::2, ::2, 1:]
        pair = (chromas[..., 0], chromas[..., 1]) if chroma_step == 1 else (chromas, chromas)
        planes.append(yuv.Planes(*map(upload, (picture[..., 0], *pair)), chroma_step))
    return YuvFrames(planes, matrix_for("bt709", full_range=False), *pictures.shape[1:3])


@proves(yuv)
def convert_planes(device):
    pictures = np.random.default_rng(0).integers(0, 256, (1, 6, 88, 3), np.uint8)
    return [device.download(as_planes(device, pictures, step).to_bgr(device)) for step in (1, 2)]


@proves(scaling)
def shrink_and_enlarge(device):
    pictures = scenes.busy(8, 100, 142)
    for working_size, chroma_step in (60, 2), (40, 1):
        model = bgcli.create("steady", device=device, working_size=working_size)
        yield model.apply_batch(pictures)
        model.reset()
        with device.current():
            found = model.segment(as_planes(device, pictures, chroma_step), None, with_masks=True)
        yield from map(device.download, found[:3])
