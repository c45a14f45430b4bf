import numpy as np

from bgcli.kernels.image import resize
from tests.proofs.workloads import proves


@proves(resize)
def resizing(device):
    pixels = np.random.default_rng(0).integers(0, 256, (21, 75, 3), np.uint8)
    image, grey = device.upload(pixels), device.upload(pixels[None, :, :, 0])

    def made(kernel, shape, dtype, source, *more, grid=None):
        target = device.empty(shape, dtype)
        device.launch(kernel, grid or shape, source, target, *more)
        return target

    planes = made(resize.shrink, (3, 11, 38), "f4", image, 2, grid=(11, 38))
    pairs = made(resize.resample_rows, (1, 16, 75), "u4", grey, 1.3)
    wide = made(resize.stretch_across, (21, 120, 3), "u1", image, 3, 0.6, grid=(21, 120))
    results = [
        made(resize.halve, (3, 6, 19), "f4", planes, resize.BINOMIAL),
        made(resize.halve, (1, 10, 37), "u1", grey, resize.BOX),
        made(resize.resample_columns, (1, 16, 57), "u1", pairs, 1.3),
        made(resize.stretch_down, (33, 360), "u1", wide.reshape(21, -1), 1, 0.6),
    ]
    return map(device.download, results)
