"""Models of format 1, trained on drawn pictures. Never save these files again."""

from pathlib import Path

import numpy as np
import pytest

from bgcli.features import load_classifier, load_detector
from samples.draw_classes import CARTS, street, texture

FOLDER = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("name", ["texture", "ojala", "carts"])
def test_a_model_opens_whole(name, tmp_path):
    load_classifier(FOLDER / f"{name}.npz").save(tmp_path / "again.npz")
    with np.load(FOLDER / f"{name}.npz") as stored, np.load(tmp_path / "again.npz") as again:
        np.testing.assert_equal(dict(again), dict(stored))


@pytest.mark.parametrize("name", ["texture", "ojala"])
def test_a_texture_model_still_names_its_classes(name):
    random, kinds = np.random.default_rng(9), ["stripes", "grain", "checks"]
    model = load_classifier(FOLDER / f"{name}.npz")
    assert model.classify_grey([texture(kind, random) for kind in kinds]) == kinds


def test_a_haar_model_still_finds_its_class():
    found = load_detector(FOLDER / "carts.npz").detect(street())[: len(CARTS)]
    np.testing.assert_allclose(sorted(found[:, :3].tolist()), sorted(CARTS), atol=6)
