"""Texture and Haar-like features, and the classifiers that are built on them."""

from bgcli.detection.detector import Detector
from bgcli.detection.rectangles import haar_features, integral_image
from bgcli.detection.three_region import three_region_features
from bgcli.image.classifiers import Classifier
from bgcli.jobs.features.stored import load_classifier, load_detector
from bgcli.texture.histograms import lbp_histogram
from bgcli.texture.patterns import lbp

__all__ = [
    "Classifier",
    "Detector",
    "haar_features",
    "integral_image",
    "lbp",
    "lbp_histogram",
    "load_classifier",
    "load_detector",
    "three_region_features",
]
