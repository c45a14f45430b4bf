import numpy as np
import pytest
from scipy import ndimage

from bgcli.devices import get_device
from bgcli.image.blobs import BlobFinder


@pytest.mark.parametrize("density", [0, 0.05, 0.4, 0.7, 1])
def test_blobs_are_the_connected_regions(density):
    random = np.random.default_rng(0)
    masks = (random.random((3, 70, 150)) < density).astype("u1") * 255
    colours = random.integers(0, 256, (*masks.shape, 3), np.uint8)
    described = BlobFinder(get_device("cpu")).describe(masks, colours, least_area=2)
    for mask, picture, frame in zip(masks, colours, described, strict=True):
        labels, _ = ndimage.label(mask, np.ones((3, 3)))
        expected = [
            (x.min(), y.min(), x.max() + 1, y.max() + 1, len(x), x.mean() + 0.5, y.mean() + 0.5)
            for y, x in ndimage.value_indices(labels, ignore_value=0).values()
            if len(x) >= 2
        ]
        assert np.allclose(sorted(frame.blobs[:, :7].tolist()), sorted(expected))
        own_patches = np.split(frame.patches, frame.blobs[:, -1].astype(int).cumsum())
        for (left, top, right, _, area, *centre), patches in zip(
            frame.blobs[:3, :7], own_patches, strict=False
        ):
            areas = patches[:, 0]
            assert len(areas) < 300
            assert areas @ patches[:, 1:3] / area == pytest.approx(centre, rel=1e-5)
            column = int(top), slice(int(left), int(right))
            own = [n for n in set(labels[column]) - {0} if (labels == n).sum() == area]
            assert areas @ patches[:, 4:] == pytest.approx(
                picture[labels == own[0]].sum(axis=0), rel=1e-5
            )


def test_a_slow_change_is_noticed_whatever_the_batches():
    masks = np.zeros((40, 20, 20), np.uint8)
    masks[:, 4:12, 5:10] = 255
    colours = (masks // 255 * np.arange(40, dtype=np.uint8)[:, None, None])[..., None]
    for size in 1, 7, 40:
        finder = BlobFinder(get_device("cpu"))
        parts = [slice(start, start + size) for start in range(0, 40, size)]
        frames = [each for part in parts for each in finder.describe(masks[part], colours[part])]
        assert [n for n, frame in enumerate(frames) if frame.blobs[0, 7] == 40] == [15, 30]
        assert not any(frame.unrest for frame in frames)


def test_only_the_largest_are_kept():
    masks = np.zeros((2, 20, 40), np.uint8)
    for n in range(1, 6):
        masks[:, :n, 4 * n] = 255
    for frame in BlobFinder(get_device("cpu")).describe(masks, masks[..., None], most=2):
        assert (frame.blobs[:, 4].tolist(), frame.left_out) == ([5, 4], 3)
