import numpy as np

import bgcli
from bgcli.kernels.steady import (
    choice,
    evidence,
    ghosts,
    learning,
    light,
    lookout,
    opening,
    pictures,
    regions,
    shadows,
    shake,
    signs,
    view,
)
from tests import scenes
from tests.proofs.workloads import proves
from tests.proofs.workloads.models import exercise


@proves(evidence, ghosts, learning, light, pictures, regions, shadows, shake)
def steady_model(device):
    yield from exercise(device, "steady")
    shaking = scenes.shake(scenes.busy(14, 150, 201), 9)[0]
    for working_size in 360, 80:
        model = bgcli.create("steady", device=device, working_size=working_size)
        yield model.apply_batch(shaking)
        yield from model.state_arrays().values()


@proves(choice, opening, view)
def steady_looking_ahead(device):
    """A thing that leaves, a speck, waves, and then new light and a new view."""
    frames = scenes.with_noise(scenes.still(30, scenes.backdrop(70, 90)))
    frames[:12, 10:30, 20:45] = scenes.YELLOW
    frames[:, 58:] = np.random.default_rng(0).integers(60, 200, (30, 12, 90, 1))
    frames[14:18, 5:7, 70:72] = 255
    frames[20:] = frames[20:] * np.linspace(0.3, 1, 90)[:, None]
    frames[26:] = frames[26:, :, ::-1]
    model = bgcli.create("steady", device=device)
    model.prepare(frames.shape[1:])
    with device.current():
        cells = [*enumerate(model._shrink(device.upload(frames)))]
        model._learn_opening(dict(cells[:14]), dict(cells[14:]), parks=True)
    yield from model.state_arrays().values()
    yield model.apply_batch(frames)
    yield model.background()
    yield device.download(model._chain.moves)
    yield from model.state_arrays().values()


@proves(signs)
def steady_signs(device):
    frames = scenes.shake(scenes.busy(14, 70, 91), 3)[0]
    model = bgcli.create("steady", device=device)
    model.prepare(frames.shape[1:])
    model.gives_signs = True
    with device.current():
        yield device.download(model.segment(device.upload(frames), None, with_masks=False).signs)


@proves(lookout)
def steady_looking_out(device):
    frames, watched = scenes.busy(30), np.full(scenes.busy(1).shape[1:3], 255, np.uint8)
    watched[:, :9] = 0
    model = bgcli.create("steady", device=device)
    model.apply_batch(frames[:20])
    with device.current():
        yield model.lookout(watched)(device.upload(frames[29:]))
