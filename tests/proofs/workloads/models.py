import numpy as np

import bgcli
from bgcli.image.cleanup import MaskFilters
from bgcli.kernels.image import colour, components, morphology, motion
from bgcli.kernels.subtractors import (
    cnt,
    gaussian,
    gmg,
    gsoc,
    knn,
    lsbp,
    lsbp_descriptor,
    mixture,
    mog,
    mog2,
    stamps,
)
from bgcli.kernels.subtractors.stamps import STAMP_PERIOD
from tests import scenes
from tests.proofs.workloads import proves


def exercise(device, algo, **parameters):
    """Masks, background and state after learning, freezing and a plate, in colour and grey."""
    for grey in False, True:
        frames = scenes.busy(grey=grey)
        model = bgcli.create(algo, device=device, seed=5, **parameters)
        yield model.apply_batch(frames[:37])
        yield model.apply_batch(frames[37:41], 0)
        yield model.background()
        yield from model.state_arrays().values()
        model.start_from(frames[0])
        yield model.apply_batch(frames[41:])


@proves(gaussian, colour)
def gaussian_model(device):
    return exercise(device, "gaussian", absorb_after=5)


@proves(mog)
def mog_model(device):
    return exercise(device, "mog")


@proves(mog2, mixture)
def mog2_model(device):
    return exercise(device, "mog2")


@proves(knn)
def knn_model(device):
    yield from exercise(device, "knn")
    yield bgcli.create("knn", device=device, dist2_threshold=70000).apply_batch(scenes.busy())


@proves(cnt)
def cnt_model(device):
    yield from exercise(device, "cnt", min_pixel_stability=3)
    yield from exercise(device, "cnt", min_pixel_stability=3, use_history=False)


@proves(gmg, stamps)
def gmg_model(device):
    yield from exercise(device, "gmg", initialization_frames=9, max_features=6)
    paper = {"selective_update": True, "probability_opening": 3, "quantization_levels": 50}
    model = bgcli.create("gmg", device=device, initialization_frames=9, **paper)
    yield model.apply_batch(scenes.busy(20))
    model.frames_learnt = 2 * STAMP_PERIOD - 3
    yield model.apply_batch(scenes.busy(6))
    yield from model.state_arrays().values()


@proves(gsoc)
def gsoc_model(device):
    return exercise(device, "gsoc", hits_threshold=4, replace_rate=0.1, propagation_rate=0.03)


@proves(lsbp, lsbp_descriptor)
def lsbp_model(device):
    yield from exercise(device, "lsbp")
    frames, _ = scenes.pan(scenes.backdrop(140, 180), 4, (2, 1), 100, 131)
    yield bgcli.create("lsbp", device=device, mc=True).apply_batch(frames)


@proves(motion)
def moving_camera(device):
    frames, _ = scenes.pan(scenes.backdrop(140, 180), 6, (1.6, 0.7), 100, 131)
    model = bgcli.create("gsoc", device=device, mc=True)
    yield model.apply_batch(frames)
    yield from model.state_arrays().values()


@proves(morphology, components)
def clean_up(device):
    steps = bgcli.CleanUp(median=3, open=2, close=4, min_area=30)
    for algo in "mog2", "gsoc":
        yield bgcli.create(algo, device=device, clean_up=steps).apply_batch(scenes.busy(12))
    specks = np.random.default_rng(0).random((3, 70, 150)) < 0.4
    masks, regions = device.upload(specks.astype("u1") * 255), MaskFilters(device)
    votes = np.random.default_rng(1).integers(-9, 10, specks.shape, "i1")
    regions.remove_outvoted(masks, device.upload(votes), 3)
    regions.restrict(masks, device.upload(np.tri(70, 150, dtype="u1") * 255))
    yield from map(device.download, (masks, regions.count_foreground(masks)))
