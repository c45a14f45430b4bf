"""Notices damage. FFmpeg's libraries work round most of it, and then tell only their log."""

import atexit
import contextlib
import errno
import logging
import os
import re
import threading
import weakref
from collections.abc import Iterator

import av
import av.logging

from bgcli.media.addresses import redact

# Logged as errors, though every pixel arrives: cameras' private notes.
_HARMLESS = re.compile("unable to decode APP fields|SEI type ")
# A server that states no length can end only by closing, which FFmpeg takes for a failed read.
_PLAIN_END = f"should be {2**64 - 1}"
_FAILED_READ = re.compile(f"{_PLAIN_END}|Read error at pos|{os.strerror(errno.EIO)}|I/O error")


class _FromDecoderThreads(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if faults := _LISTENERS.get(record.name):
            faults.add(record.getMessage())


# A decoder's own threads log only its codec's name, so each codec has at most one listener.
_LISTENERS: "weakref.WeakValueDictionary[str, Faults]" = weakref.WeakValueDictionary()
_LOCK = threading.Lock()

if av.logging.get_level() is None:  # else the program around us has made its own choice
    av.logging.set_level(av.logging.ERROR)
    logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(_FromDecoderThreads(logging.ERROR))
# A thread that was left waiting for a stream would crash the process by logging as Python ends.
atexit.register(av.logging.set_level, None)
av.logging.set_skip_repeated(False)  # the same error in the next file is news


class Faults:
    def __init__(self) -> None:
        self.first = ""  # the first sign of damage, in a few words
        self._ended = False

    def listen_to(self, codec: str) -> bool:
        """Also take what a decoder logs in threads of its own, unless another already does."""
        with _LOCK:
            return _LISTENERS.setdefault(f"libav.{codec}", self) is self

    def stop_listening(self, codec: str) -> None:
        if _LISTENERS.get(f"libav.{codec}") is self:
            del _LISTENERS[f"libav.{codec}"]

    def add(self, cause: str) -> None:
        self._ended |= _PLAIN_END in cause
        if self._ended and _FAILED_READ.search(cause):
            return
        if not self.first and not _HARMLESS.search(cause):
            self.first = redact(cause.strip().rstrip(".!"))[:200]

    @contextlib.contextmanager
    def noticed(self) -> Iterator[None]:
        """Take note of errors that are logged in this thread, or raised, and go on."""
        raised = ""
        with av.logging.Capture() as logged:
            try:
                yield
            except av.FFmpegError as error:
                raised = error.strerror or str(error)
        for level, _, message in logged:
            if level <= av.logging.ERROR:
                self.add(message)
        self.add(raised)
