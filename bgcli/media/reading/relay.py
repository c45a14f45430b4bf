"""Reads a pipe ahead of ffmpeg, which shows whether a camera or a file is behind it."""

import os
import select
import threading
import time
from collections import deque

_AHEAD = 32 << 20  # bytes
_CHUNK = 1 << 20


class Relay:
    """Copies `source` to `self.output`, a descriptor for the decoder's standard input."""

    def __init__(self, source: int) -> None:
        self.output, self._sink = os.pipe()
        os.set_blocking(self._sink, False)
        self._source = source
        self.ended = False  # all of it is here, so nothing is gained by hurrying
        self.flood = 0.0  # bytes a second, over the first time that our buffer filled
        self._stopped = False
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def _copy(self) -> None:
        chunks: deque[memoryview] = deque()
        held, began = 0, None
        try:
            while not self._stopped and (chunks or not self.ended):
                wanted = [] if self.ended or held >= _AHEAD else [self._source]
                readable, writable, _ = select.select(wanted, [self._sink] * bool(chunks), [], 0.1)
                if readable and (chunk := os.read(self._source, _CHUNK)):
                    chunks.append(memoryview(chunk))
                    held, began = held + len(chunk), began or time.monotonic()
                    if held >= _AHEAD and not self.flood:
                        self.flood = held / (time.monotonic() - began)
                elif readable:
                    self.ended = True
                if writable:
                    sent = os.write(self._sink, chunks[0])
                    held -= sent
                    if rest := chunks.popleft()[sent:]:
                        chunks.appendleft(rest)
        except OSError:
            pass  # either end has gone, and the decoder reports what that meant
        finally:
            os.close(self._sink)

    def close(self) -> None:
        self._stopped = True
        self._thread.join()
        os.close(self.output)
