import numpy as np
import pytest
from scipy import ndimage

from bgcli.devices import get_device
from bgcli.image.blobs import BlobFinder


def figures(blob):
    return blob.left, blob.top, blob.right, blob.bottom, blob.area, blob.x, blob.y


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
        assert sorted(map(figures, frame.blobs)) == sorted(expected)
        for blob in frame.blobs[:3]:
            areas, places, tints = blob.patches()
            assert len(areas) < 300
            assert areas @ places / blob.area == pytest.approx([blob.x, blob.y])
            column = int(blob.top), slice(int(blob.left), int(blob.right))
            own = [n for n in set(labels[column]) - {0} if (labels == n).sum() == blob.area]
            assert areas @ tints == pytest.approx(picture[labels == own[0]].sum(axis=0))


def test_a_slow_change_is_noticed_whatever_the_batches():
    masks = np.zeros((40, 20, 20), np.uint8)
    masks[:, 4:12, 5:10] = 255
    colours = (masks // 255 * np.arange(40, dtype=np.uint8)[:, None, None])[..., None]
    for size in 1, 7, 40:
        finder = BlobFinder(get_device("cpu"))
        parts = [slice(start, start + size) for start in range(0, 40, size)]
        frames = [each for part in parts for each in finder.describe(masks[part], colours[part])]
        assert [n for n, frame in enumerate(frames) if frame.blobs[0].changed == 40] == [15, 30]
        assert not any(frame.unrest for frame in frames)


def test_only_the_largest_are_kept():
    masks = np.zeros((2, 20, 40), np.uint8)
    for n in range(1, 6):
        masks[:, :n, 4 * n] = 255
    for frame in BlobFinder(get_device("cpu")).describe(masks, masks[..., None], most=2):
        assert ([blob.area for blob in frame.blobs], frame.left_out) == ([5, 4], 3)
