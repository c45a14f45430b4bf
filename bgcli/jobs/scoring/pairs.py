"""Pairs each frame with its truth. Whatever does not pair up is an error."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bgcli.errors import BgcliError
from bgcli.jobs.scoring.counts import MOVING, UNKNOWN, Counts, check_labels
from bgcli.media import Name, Pixels, Video, open_video

log = logging.getLogger("bgcli")


def score_masks(masks: Name, truth: Name) -> Counts:
    """Score a mask video or folder against another."""
    counts, is_lossy = Counts(), False
    with open_video(masks, grey=True, value_range="stored") as video:
        frames = (mask for batch in video.batches() for mask in batch.frames)
        for mask, labels in with_truth(video, frames, truth):
            counts.add(mask, labels)
            is_lossy |= bool(mask.max() == 1 or np.any((mask > UNKNOWN) & (mask < MOVING)))
    if is_lossy:
        log.warning("%s seems to be lossy or scaled to 1, and only 255 is foreground", masks)
    return counts


def with_truth(
    video: Video, results: Iterator[Pixels], truth: Name
) -> Iterator[tuple[Pixels, Pixels]]:
    """The scored pairs of `results`, one for each frame of `video`, and their truth."""
    scored = _temporal_range(Path(truth))
    with open_video(truth, grey=True, value_range="stored") as labelled:
        ours, theirs = video.info, labelled.info
        if (ours.width, ours.height) != (theirs.width, theirs.height):
            raise BgcliError(
                f"{ours.name} is {ours.width}x{ours.height} but {theirs.name} is "
                f"{theirs.width}x{theirs.height}; score at the truth's size"
            )
        labels = (frame for batch in labelled.batches() for frame in batch.frames)
        by_name = bool(ours.images[1:] and theirs.images[1:]) or scored is not None
        sides = [
            _numbered(frames, each.images if by_name else (), scored)
            for frames, each in ((results, ours), (labels, theirs))
        ]
        for paired, (result, label) in enumerate(itertools.zip_longest(*sides)):
            _refuse_damage(video, labelled)
            if result is None or label is None:
                lengths = [
                    paired + (last is not None) + sum(1 for _ in side)
                    for last, side in zip((result, label), sides, strict=True)
                ]
                raise BgcliError(
                    f"{ours.name} has {lengths[0]} frames to score but {theirs.name} has "
                    f"{lengths[1]}; give one mask for each frame of the truth"
                )
            if result[0] != label[0]:
                raise BgcliError(
                    f"frame {result[0]} of {ours.name} would meet frame {label[0]} of "
                    f"{theirs.name}; number the files alike, and leave none out"
                )
            check_labels(label[1], theirs.name, label[0])
            yield result[1], label[1]
        _refuse_damage(video, labelled)


def _refuse_damage(*videos: Video) -> None:
    for video in videos:
        if video.damage:
            raise BgcliError(f"{video.damage[0]}; a score needs every frame, so mend the file")


def _numbered(
    frames: Iterator[Pixels], images: Sequence[Path], scored: range | None
) -> Iterator[tuple[int, Pixels]]:
    """Images go by the last number in their names, and other frames are counted from 1."""
    named = [re.findall("[0-9]+", path.stem) for path in images]
    numbers = (int(each[-1]) for each in named) if named and all(named) else itertools.count(1)
    pairs = zip(frames, numbers, strict=False)
    return ((number, frame) for frame, number in pairs if scored is None or number in scored)


def _temporal_range(truth: Path) -> range | None:
    """CDnet keeps the first and last scored frame in a file beside the folder `groundtruth`."""
    folder = truth.absolute() if truth.is_dir() else truth.absolute().parent
    path = child(folder.parent, "temporalroi.txt") if folder.name.lower() == "groundtruth" else None
    if path is None:
        return None
    text = path.read_text("utf-8-sig", errors="replace")
    found = re.fullmatch(r"\s*([0-9]{1,9})[\s,]+([0-9]{1,9})\s*", text)
    if not found or int(found[1]) > int(found[2]):
        raise BgcliError(f"{path} must hold the first and last scored frame, such as 470 1700")
    return range(int(found[1]), int(found[2]) + 1)


def child(folder: Path, name: str) -> Path | None:
    """The entry whose name, or name without a suffix, is the lower-case `name` in any case."""
    found = (p for p in sorted(folder.iterdir()) if name in (p.name.lower(), p.stem.lower()))
    return next(found, None)
