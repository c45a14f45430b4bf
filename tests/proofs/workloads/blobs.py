import numpy as np

from bgcli.image.blobs import BlobFinder
from bgcli.kernels.image import blobs
from tests.proofs.workloads import proves


@proves(blobs)
def describe_blobs(device):
    random = np.random.default_rng(0)
    masks = device.upload((random.random((3, 70, 150)) < 0.35).astype("u1") * 255)
    for channels, dtype, level in (3, np.int16, 64), (1, np.uint8, 1):
        colours = random.integers(0, 40 * level, (*masks.shape, channels)).astype(dtype)
        finder = BlobFinder(device)
        given = {"level": level, "least_area": 3}
        given["signs"] = device.upload(
            random.integers(0, 128, masks.shape, np.uint8)[:, ::channels].copy()
        )
        for frame in finder.describe(masks, device.upload(colours), **given):
            yield from frame[:2]
            yield np.array([frame.unrest])
