from bgcli.detection.windows import Layout
from bgcli.jobs.bench.features import untrained_recogniser


def random_recogniser(device, cell=2):
    """Its floors reject some windows early."""
    return untrained_recogniser(device, Layout(24, 16, cell, gradients=True), trees=12, floor=-1.5)
