"""Knows a recording by samples of its content: after a move or a copy, and when it has grown."""

import contextlib
import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path

from bgcli.media.images import is_image
from bgcli.media.reading.sniffing import MADE_HERE

_FINGERPRINT = re.compile(r"([1-9][0-9]{0,8})-([0-9]{1,18})-([0-9]{1,18})-([0-9a-f]{24})")
_CLIP_OF = f"{MADE_HERE}: a clip of "
PLAYED_BY = ", played by "  # in a clip's comment, before the link to its review
_GLIMPSE = 1 << 14  # bytes
_GLIMPSES = 16  # of one file
_SAMPLED_FILES = 4  # besides the last
_END = 1 << 16  # bytes from each end of an output


def fingerprint(files: Sequence[Path]) -> str:
    """How many files there are, which bytes of the last one count, and a digest."""
    end = files[-1].stat().st_size
    start = _first_packet_at(files[-1])
    return f"{len(files)}-{start}-{end}-{_digest(files, start, end)}"


def is_recording(known: str, files: Sequence[Path]) -> bool:
    """Whether these files hold all that had this fingerprint. More may have been added since."""
    if not (parts := _FINGERPRINT.fullmatch(known)):
        return False
    count, start, end = map(int, parts.groups()[:3])
    if count > len(files) or end > files[count - 1].stat().st_size:
        return False
    return parts[4] == _digest(files[:count], start, end)


def last_size(known: str) -> int:
    """Of the last file that had this fingerprint."""
    return int(parts[3]) if (parts := _FINGERPRINT.fullmatch(known)) else 0


def ends_of(path: Path, size: int | None = None) -> str:
    """A fingerprint of an output, or of its first `size` bytes. It survives a copy."""
    size = path.stat().st_size if size is None else size
    with path.open("rb") as file:
        head = file.read(min(_END, size))
        tail = file.read(size - file.seek(max(size - _END, len(head))))
    return f"{size}:{hashlib.sha256(head + tail).hexdigest()[:16]}"


def clip_comment(files: Sequence[Path]) -> str:
    return _CLIP_OF + (fingerprint(files) if files else "a stream")


def is_clip_of(comment: str, files: Sequence[Path]) -> bool:
    known = comment.removeprefix(_CLIP_OF).partition(PLAYED_BY)[0]
    return bool(files) and (is_recording(known, files) or known == _unranged_digest(files))


def _first_packet_at(path: Path) -> int:
    """What lies before it is a header, which a recorder fills in when it has finished."""
    if is_image(path):
        return 0
    import av

    from bgcli.media.reading.containers import open_container

    options = {"protocol_whitelist": "file", "probesize": "32"}
    with (
        contextlib.suppress(av.FFmpegError),
        av.logging.Capture(),  # damage is for the reader to report
        open_container(f"file:{path}", options) as container,
    ):
        return next((packet.pos or 0 for packet in container.demux() if packet.size), 0)
    return 0


def _digest(files: Sequence[Path], start: int, end: int) -> str:
    *finished, last = files
    sizes = [path.stat().st_size for path in finished]
    digest = hashlib.sha256(str(sizes).encode())
    for index in range(0, len(finished), math.ceil(len(files) / _SAMPLED_FILES)):
        digest.update(_glimpses(finished[index], 0, sizes[index], _GLIMPSES))
    digest.update(_glimpses(last, start, end, _GLIMPSES))
    return digest.hexdigest()[:24]


def _unranged_digest(files: Sequence[Path]) -> str:
    """As older clips and reviews hold it. It fits only a recording that has not grown."""
    digest = hashlib.sha256(str(len(files)).encode())
    for path in (files[0], files[len(files) // 2], files[-1]):
        size = path.stat().st_size
        digest.update(str(size).encode() + _glimpses(path, 0, size, 9))
    return digest.hexdigest()[:24]


def _glimpses(path: Path, start: int, end: int, count: int) -> bytes:
    length = max(0, min(_GLIMPSE, end - start))
    taken = bytearray()
    with path.open("rb") as file:
        for index in range(count):
            file.seek(start + (end - start - length) * index // (count - 1))
            taken += file.read(length)
    return bytes(taken)
