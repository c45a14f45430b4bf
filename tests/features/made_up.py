from bgcli.bench.features import untrained_recogniser
from bgcli.features.windows import Layout


def random_recogniser(device, cell=2):
    """Its floors reject some windows early."""
    return untrained_recogniser(device, Layout(24, 16, cell, gradients=True), trees=12, floor=-1.5)
