"""Images to work on: a folder for each class, or whatever a user names as input."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bgcli.errors import BgcliError, UsageError
from bgcli.image.arrays import PIXELS_AT_A_TIME
from bgcli.media import Name, VideoInfo, list_images, open_video, read_image
from bgcli.media.images import natural_order

Report: TypeAlias = Callable[[int, int | None], None]
PLACE = ("file", "frame", "time")
IMAGES_AT_A_TIME = 256
_HIDDEN = (".", "__MACOSX", "@eaDir")


def no_report(done: int, total: int | None) -> None:
    """For callers who draw no progress."""


def class_folders(folder: Name, *, least: int = 2) -> dict[str, list[Path]]:
    """Each subfolder's name and images, in natural order. Deeper folders count too."""
    if not Path(folder).is_dir():
        raise BgcliError(f"{folder} is not a folder; give one with a subfolder for each class")
    classes = {path.name: images_under(path) for path in _subfolders(Path(folder))}
    if len(classes) < least:
        found = f"only the class {next(iter(classes))}" if classes else "no class"
        raise UsageError(f"{folder} holds {found}; put each class's images in a subfolder")
    if empty := next((name for name, paths in classes.items() if not paths), None):
        raise UsageError(f"{Path(folder, empty)} holds no images; add some, or remove the folder")
    return classes


def find_class(name: str, classes: Collection[str]) -> str | None:
    """The class that is spelt so, or else the one that differs only in case or accent coding."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold().rstrip("/")

    alike = [each for each in classes if plain(each) == plain(name)]
    return name if name in classes else alike[0] if len(alike) == 1 else None


def _subfolders(folder: Path) -> list[Path]:
    visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith(_HIDDEN))
    return sorted((path for path in visible if path.is_dir()), key=natural_order)


def images_under(folder: Path) -> list[Path]:
    deeper = (images_under(path) for path in _subfolders(folder) if not path.is_symlink())
    return [*list_images(folder), *(path for paths in deeper for path in paths)]


class ImageBatch(NamedTuple):
    """Images of one size and depth, in their order."""

    pixels: NDArray[Any]
    names: Sequence[object]
    numbers: Sequence[int]
    times: NDArray[np.float64]

    @property
    def frames(self) -> NDArray[Any]:
        """(T, H, W, channels), which cannot be mistaken for one narrow colour image."""
        return self.pixels if self.pixels.ndim == 4 else self.pixels[..., None]

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[2]

    def places(self) -> list[tuple[str, int, float]]:
        """The values of `PLACE` for each image."""
        rows = zip(self.names, self.numbers, self.times.tolist(), strict=True)
        return [(str(name), number, round(time, 6)) for name, number, time in rows]


def batches_of(named: Iterable[tuple[object, NDArray[Any]]]) -> Iterator[ImageBatch]:
    """Batch (name, image) pairs for as long as the images are alike."""
    names: list[object] = []
    images: list[NDArray[Any]] = []
    done = 0

    def batch() -> ImageBatch:
        numbers = range(done, done + len(images))
        return ImageBatch(np.stack(images), names, numbers, np.array(numbers) / VideoInfo.rate)

    for name, image in named:
        if images and (
            (image.shape, image.dtype) != (images[0].shape, images[0].dtype)
            or len(images) >= min(IMAGES_AT_A_TIME, PIXELS_AT_A_TIME / image.size)
        ):
            yield batch()
            names, images, done = [], [], done + len(images)
        names.append(name)
        images.append(image)
    if images:
        yield batch()


def read_batches(paths: Sequence[Path], report: Report = no_report) -> Iterator[ImageBatch]:
    for batch in batches_of((path, read_image(path, "grey", keep_depth=True)) for path in paths):
        yield batch
        report(batch.numbers[-1] + 1, len(paths))


class Input:
    """A video, or images of any sizes and depths. Use it in a `with` block.

    `options` are those of `open_video`. Only a video's frames are ever delivered in colour.
    """

    def __init__(
        self, source: Name, batch: int | None = None, *, grey: bool = True, **options: Any
    ) -> None:
        self._batch = batch
        self.folder = Path(source) if Path(source).is_dir() else None
        paths = images_under(self.folder) if self.folder else []
        scaling = "stored" if paths else None  # stills keep their depth, and need no range
        self.video = open_video(paths or source, grey=grey, value_range=scaling, **options)
        self.info = self.video.info
        self.stills = len(self.info.images) == self.info.frames
        """Whether each picture is a file of its own."""
        self.single = self.stills and Path(source).is_file()

    def batches(self, report: Report = no_report) -> Iterator[ImageBatch]:
        if self.stills:
            yield from read_batches(self.info.images, report)
            return
        for batch in self.video.batches(self._batch):
            files, numbers = self.info.images, batch.numbers.tolist()
            names = [files[number] if files[1:] else self.info.name for number in numbers]
            yield ImageBatch(batch.frames, names, numbers, batch.times)
            report(self.video.frames_read, self.info.frames)

    def __enter__(self) -> "Input":
        return self

    def __exit__(self, *_: object) -> None:
        self.video.close()
