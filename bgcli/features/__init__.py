"""Texture and Haar-like features, and the classifiers that are built on them."""

from bgcli.features.classifiers import Classifier
from bgcli.features.detection import Detector
from bgcli.features.histograms import lbp_histogram
from bgcli.features.patterns import lbp
from bgcli.features.rectangles import haar_features, integral_image
from bgcli.features.regions import three_region_features
from bgcli.features.stored import load_classifier, load_detector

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
