"""A run's first frames, which a model reads ahead and keeps, so that none is decoded twice."""

from collections import deque
from collections.abc import Callable, Iterator

from bgcli.devices import DeviceArray
from bgcli.media import Batch, Pixels, Video
from bgcli.models.segmentation import Cells


class ShrunkBatch(Batch):
    def __init__(self, batch: Batch, cells: DeviceArray) -> None:
        super().__init__(_gone, batch.times, batch.numbers)
        self.cells = Cells(cells)


def _gone() -> Pixels:
    raise AssertionError("a run that shows frames has no preview")


class Preview:
    """For a run that needs nothing of its frames but their cells."""

    def __init__(self, video: Video, size: int | None) -> None:
        self._video, self._coming = video, video.batches(size, planes=True)
        self._kept = deque[ShrunkBatch | None]()  # None is a break

    def read(self, end: float, shrink: Callable[[Batch], DeviceArray]) -> Iterator[ShrunkBatch]:
        self._video.on_break = lambda: self._kept.append(None)
        for batch in self._coming:
            self._kept.append(shrunk := ShrunkBatch(batch, shrink(batch)))
            yield shrunk
            if batch.times[-1] >= end:
                return

    def batches(self) -> Iterator[Batch]:
        """All of the video's."""
        while self._kept:
            if (batch := self._kept.popleft()) is None:
                self._video.on_break()
            else:
                yield batch
        yield from self._coming
