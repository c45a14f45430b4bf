import numpy as np

from bgcli.kernels.image import painting
from tests.proofs.workloads import proves


@proves(painting)
def paint(device):
    random = np.random.default_rng(0)
    masks = device.upload(random.choice(np.uint8([0, 127, 255]), (2, 5, 71)))
    results = []
    for kernel, given, made in [
        (painting.tint, 3, 3),
        (painting.tint, 1, 3),
        (painting.cut_out, 3, 4),
        (painting.cut_out, 1, 3),
    ]:
        frames = device.upload(random.integers(0, 256, (*masks.shape, given), np.uint8))
        pictures = device.empty((*masks.shape, made), np.uint8)
        device.launch(kernel, masks.shape, frames, masks, pictures)
        results.append(device.download(pictures))
    for step, grid in (1, (5, 71)), (2, (2, 35)):
        plane, target = frames[0, ..., 0], device.empty(grid, np.uint8)
        device.launch(painting.tint_plane, grid, plane, masks[0], target, 200, 30, step)
        results.append(device.download(target))
    return results
