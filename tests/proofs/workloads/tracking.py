import numpy as np

from bgcli.kernels.tracking import gating, updating
from bgcli.kernels.tracking.tables import SHARED, ObjectScale
from bgcli.tracking.tables import Scene
from bgcli.tracking.tracklets import Follower
from tests.proofs.workloads import proves
from tests.tracking.scenes import HEIGHT, WIDTH, frames_of

PATHS = [
    lambda t: (60 + 100 * t, 80, 14, 36),  # these two meet
    lambda t: (170 - 100 * t, 86, 14, 36),
    lambda t: (20 + 60 * t, 10, 14, 36),  # these two never part
    lambda t: (32 + 60 * t, 34, 14, 36),
    lambda t: (200 + 50 * t, 120, 14, 20),  # and these are pieces of one
    lambda t: (200 + 50 * t, 140 + 2 * (t > 0.3), 14, 14),
]
SCALES = [
    ObjectScale(),
    ObjectScale(is_known=True, is_upright=True, base=34, slope=0.02, aspect=0.4, bulk=0.39),
    ObjectScale(is_known=True, turns=True, base=22),
]


@proves(gating, updating)
def follow_bodies(device):
    frames = [blobs for *_, blobs in frames_of(PATHS, 1, 12)]
    labels = np.zeros(sum(len(frame.blobs) for frame in frames), np.int16)
    for scale in SCALES:
        scene = Scene(WIDTH, HEIGHT, 1 / 12, 3, 3, scale=scale)
        with device.current():
            rows = Follower(device).follow(frames, np.arange(13) / 12, labels, scene)
        assert (rows["view"] == SHARED).any()
        yield from (rows[column] for column in rows.dtype.names)
