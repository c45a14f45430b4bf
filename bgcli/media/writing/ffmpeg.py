"""The ffmpeg program, which encodes what it is fed on standard input."""

import contextlib
import errno
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import cache

from bgcli.errors import BgcliError

LEAST_VERSION = (5, 1)
_PIPE_BYTES = 1 << 20
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE, errno.EACCES, errno.EIO)


@cache
def ffmpeg_path() -> str:
    try:
        from imageio_ffmpeg import get_ffmpeg_exe

        return str(get_ffmpeg_exe())
    except (ImportError, RuntimeError):
        raise BgcliError(
            "ffmpeg was not found; install imageio-ffmpeg, which writing video needs"
        ) from None


def check_version() -> None:
    from imageio_ffmpeg import get_ffmpeg_version

    found = ""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        found = get_ffmpeg_version()
    version = re.match(r"n?([0-9]+)\.([0-9]+)", found)
    if version and (int(version[1]), int(version[2])) < LEAST_VERSION:
        raise BgcliError(
            "{} is version {}, and {}.{} is the least that works; unset IMAGEIO_FFMPEG_EXE, or "
            "upgrade imageio-ffmpeg".format(ffmpeg_path(), found, *LEAST_VERSION)
        )


def _widen(pipe: int) -> None:
    """It is only quicker so. Linux refuses once an ordinary user's pipes take 64 MiB in all."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


class Ffmpeg:
    """It shares our standard output."""

    def __init__(self, arguments: Sequence[str]) -> None:
        try:
            self._process = subprocess.Popen(
                [ffmpeg_path(), "-nostdin", "-v", "error", *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={name: value for name, value in os.environ.items() if name != "FFREPORT"},
                # Ctrl-C reaches only us, and we say what is kept.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise BgcliError(
                f"cannot start {ffmpeg_path()}: {error.strerror}; `bgcli doctor` checks ffmpeg"
            ) from None
        assert self._process.stdin
        self.input = self._process.stdin
        _widen(self.input.fileno())
        self._said: list[str] = []
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            for line in lines:
                self._said[3:] = [line.decode(errors="replace").strip()]

    def finish(self) -> str:
        """End its input and wait. Why it failed, if it did."""
        self.input.close()
        status = self._process.wait()
        self._listener.join()
        if status == 0:
            return ""
        if status < 0:
            return f"ffmpeg was stopped: {signal.strsignal(-status)}"
        for cause in map(os.strerror, _WRITE_ERRORS):
            if any(cause in line for line in self._said):
                return cause
        check_version()  # one that is too old knows none of our options, so it always ends here
        return self._said[0][:200] if self._said else f"ffmpeg's status was {status}"

    def kill(self) -> None:
        """End the process, which wakes a thread that waits to write to it."""
        self._process.kill()
        self._process.wait()
