import numpy as np

from bgcli import features
from bgcli.detection.detector import Detector
from bgcli.kernels.haar import boosted_boxes
from bgcli.kernels.haar import rectangles as haar
from bgcli.kernels.image import blur, integral, intensity
from bgcli.kernels.texture import histograms, lbp
from bgcli.texture.classifier import TextureClassifier, TextureParameters
from bgcli.texture.histograms import Histograms
from bgcli.texture.patterns import METHODS
from tests.features.made_up import random_recogniser
from tests.proofs.workloads import proves


def noise(*shape, dtype="u1"):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


@proves(lbp, blur, intensity, histograms)
def textures(device):
    images = noise(2, 21, 37, 3)
    for method in METHODS:
        yield features.lbp(images, method=method, device=device)
    yield features.lbp(images[0, :, :, 0], 32, 3.5, "u2", device)
    yield features.lbp(images.astype("f4") / 3, 4, 1.5, "var", device)
    yield features.lbp_histogram(images, "8:1", "completed", blocks=(3, 2), device=device)
    deep = noise(19, 23, dtype="u2")
    yield features.lbp_histogram(deep, "4:1.5:0.8", var_bins=4, device=device)
    counter = Histograms(device, "riu2", "8:1")
    for distance in "chi-square", "log-likelihood":
        settings = TextureParameters.resolve({"distance": distance})
        counts, members = counter.count(noise(70, 6, 6)), np.arange(70, dtype="i4")
        model = TextureClassifier(counter, settings, list(map(str, members)), counts, members)
        yield model.distances(list(noise(3, 5, 7)))


@proves(integral, haar)
def rectangles(device):
    windows = noise(2, 9, 17)
    yield features.integral_image(noise(190, 190, dtype="u2"), device=device)
    yield features.haar_features(windows, device=device)
    yield features.haar_features(windows, "four", rectangle=(3, 2), device=device)
    yield features.three_region_features(windows, region=5, device=device)
    yield features.three_region_features(windows, projections=70, device=device)


@proves(boosted_boxes)
def detection(device):
    frames = noise(2, 61, 150, 1)
    for cell, stride in (2, 4), (4, 4):
        recogniser = random_recogniser(device, cell)
        patches = noise(5, 16, 24)
        yield recogniser.layout.measure(device, patches, recogniser.namer.features)
        yield recogniser.scores(patches)
        yield from Detector(recogniser, {"stride": stride, "min_width": 20}).candidates(frames)
