"""The source's sound, as a second input to an encoder."""

import math
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bgcli.media.ffmpeg import file_input
from bgcli.media.reading.reader import Piece, log
from bgcli.media.writing.formats import Container


@dataclass
class Sound:
    """ffmpeg's arguments for it. They expect -copyts, and one input before theirs."""

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    descriptors: list[int] = field(default_factory=list)


def sound_of(
    pieces: Sequence[Piece],
    container: Container,
    start: float | None,
    end: float | None,
    resources: ExitStack,
) -> Sound:
    """The sound between two times of the timeline, moved so that `start` becomes zero."""
    if len(pieces) > 1:
        pieces = [p for p in pieces if p.end > (start or -math.inf) and p.start < (end or math.inf)]
    codecs = {stream.codec if (stream := p.header.first("Audio")) else "none" for p in pieces}
    if codecs <= {"none"}:
        return Sound()
    if len(codecs) > 1 or (len(pieces) > 1 and any("\n" in str(p.path) for p in pieces)):
        log.warning("the segments' sound cannot be joined, so the output has none")
        return Sound()
    sound, first = Sound(outputs=["-map", "1:a:0?"]), pieces[0]
    shift = first.shift - first.header.clock_zero  # from the file's timestamps to the timeline
    if len(pieces) == 1:
        sound.inputs = file_input(first.path)
        if start and first.header.indexed:
            seek = f"{max(0, start - shift - 1):.6f}"
            sound.inputs[:0] = ["-seek_timestamp", "1", "-noaccurate_seek", "-ss", seek]
    else:
        sound.inputs, descriptor = joined_input(pieces, resources)
        sound.descriptors = [descriptor]
        shift = first.start
    sound.inputs[:0] = ["-itsoffset", f"{shift - (start or 0):.6f}"]
    whole = start is None and end is None and len(pieces) == 1 and not first.header.broadcast
    if whole and codecs <= set(container.copies):
        sound.outputs += ["-c:a", "copy"]
        return sound
    until = "" if end is None else f":end={end - (start or 0):.6f}"
    # Opus takes few layouts; and the gaps and overlaps at joins are evened out.
    layout = "aformat=channel_layouts=mono|stereo|5.1"
    sound.outputs += ["-af", f"atrim=start=0{until},aresample=async=1,{layout}"]
    sound.outputs += ["-c:a", container.sound_codec]
    return sound


def joined_input(pieces: Sequence[Piece], resources: ExitStack) -> tuple[list[str], int]:
    """Arguments that read the pieces as one file whose time zero is the first piece's start,
    and the descriptor that ffmpeg must inherit."""
    playlist = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    for piece in pieces:
        quoted = os.fsencode(piece.path.absolute()).replace(b"'", b"'\\''")
        playlist.write(b"file 'file:%s'\n" % quoted)
        own_start = piece.start - piece.shift + piece.header.clock_zero
        playlist.write(b"inpoint %.6f\nduration %.6f\n" % (own_start, piece.end - piece.start))
    playlist.seek(0)
    arguments = ["-f", "concat", "-safe", "0", "-protocol_whitelist", "file,pipe"]
    return [*arguments, "-i", f"pipe:{playlist.fileno()}"], playlist.fileno()
