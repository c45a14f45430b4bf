import numpy as np

from bgcli.image.yuv import convert, matrix_for
from bgcli.kernels.image import yuv as planes
from tests.proofs.workloads import proves


@proves(planes)
def convert_planes(device):
    given = device.upload(np.random.default_rng(0).integers(0, 256, 6 * 88 * 3 // 2, np.uint8))
    frame = device.empty((6, 88, 3), np.uint8)
    convert(device, matrix_for("bt709", full_range=False), given, frame)
    return [device.download(frame)]
