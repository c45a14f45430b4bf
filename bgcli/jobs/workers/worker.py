"""The program of a worker process. Pickles come on standard input, and go on standard output."""

import contextlib
import logging
import os
import pickle
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import BinaryIO

from bgcli.errors import BgcliError
from bgcli.interrupts import raise_on_signals
from bgcli.jobs.workers.base import work_on


class _Line(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # libraries and encoders may print

    def send(self, kind: str, content: object) -> None:
        assert self.lock
        with self.lock:
            self._pipe.write(pickle.dumps((kind, content)))
            self._pipe.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send("log", (record.levelno, record.getMessage()))


def _listen(pipe: BinaryIO, messages: "SimpleQueue[bytes]") -> None:
    """After `kill -9` of the parent, a worker that went on would be in the way of the next run."""
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    os._exit(1)


def serve(device: str) -> None:
    line, messages = _Line(), SimpleQueue[bytes]()
    # On Windows, loading a library waits for whoever is reading standard input itself.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=(pipe, messages), daemon=True).start()
    log = logging.getLogger("bgcli")
    log.addHandler(line)
    log.setLevel(logging.INFO)
    with contextlib.suppress(KeyboardInterrupt, OSError):
        raise_on_signals()
        while message := messages.get():
            try:
                work, threads = pickle.loads(message)
                result = work_on(work, device, threads, lambda done: line.send("progress", done))
            except (BgcliError, MemoryError) as error:
                line.send("error", error)
            except Exception:
                line.send("error", RuntimeError(f"in a worker: {traceback.format_exc()}"))
            else:
                line.send("result", result)
    os._exit(0)  # every output is closed, and tidying the interpreter only delays the run


if __name__ == "__main__":
    serve(sys.argv[1])
