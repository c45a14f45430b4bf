"""One ffmpeg child process and its log."""

import contextlib
import errno
import os
import re
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Self

from imageio_ffmpeg import get_ffmpeg_exe

from bgcli.errors import BgcliError
from bgcli.media.addresses import redact

_LINE = re.compile(r"((?:\[[^\]]* @ [^\]]*\] )*)\[(panic|fatal|error|warning|info)\] (.*)")
# Logged as errors, though every pixel arrives: cameras' private notes, and repeated times.
_HARMLESS = re.compile("non monotonically increasing dts|unable to decode APP fields|SEI type ")
_LONGEST_HEADER = 20_000  # lines
_CHANNEL_BYTES = 2 << 20
_GRACE = 2.0  # seconds
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE, errno.EACCES, errno.EIO)


@cache
def ffmpeg_path() -> str:
    try:
        return str(get_ffmpeg_exe())
    except RuntimeError:
        raise BgcliError(
            "ffmpeg was not found; reinstall imageio-ffmpeg, or set IMAGEIO_FFMPEG_EXE"
        ) from None


def file_input(path: Path) -> list[str]:
    """Arguments that read a file whatever its name, and never let it lead to the network."""
    return ["-protocol_whitelist", "file", "-i", f"file:{path}"]


class Log:
    """What matters of ffmpeg's log, in bounded memory."""

    def __init__(self) -> None:
        self.header: list[str] = []  # the description of inputs and outputs
        self.errors = 0  # since decoding began
        self.first_error = ""
        self.corrupt_packets = 0
        self.early_error = ""  # while ffmpeg was still examining its inputs
        self.new_size = ""  # the latest size, if it changed on the way
        self.described = threading.Event()  # set when the header is whole
        self._running = False

    def add(self, line: str) -> None:
        if not (match := _LINE.fullmatch(line.rstrip("\r\n"))):
            return
        origin, level, text = match.groups()
        if level == "info":
            self._add_information(origin, text)
        elif level == "warning":
            self.corrupt_packets += text.startswith("Packet corrupt")
        elif not _HARMLESS.search(text):
            message = redact(text.strip().rstrip(".!"))[:200]
            if self._running or origin.startswith("[in#"):
                self.errors += 1
                self.first_error = self.first_error or message
            else:
                self.early_error = self.early_error or message

    def _add_information(self, origin: str, text: str) -> None:
        if text.startswith("Reconfiguring filter graph") and (size := re.search(r"\d+x\d+", text)):
            self.new_size = size[0]
        if origin or self.described.is_set():
            return
        self._running |= text.startswith("Stream mapping:")
        if len(self.header) < _LONGEST_HEADER:
            self.header.append(text)
        if self._running and re.match(r"  Stream #0:0\S*: Video: rawvideo", text):
            self.described.set()


def _channel() -> tuple[int, int]:
    """Descriptors to read from and to write to. A socket moves frames faster than a pipe."""
    receiver, sender = socket.socketpair()
    with contextlib.suppress(OSError):  # a system may allow less
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _CHANNEL_BYTES)
    return receiver.detach(), sender.detach()


class Ffmpeg:
    """A running ffmpeg. Leaving the `with` block, or `stop`, ends it and closes its streams.

    With `stdin=PIPE` it has an `input` to write to, and with `stdout=PIPE` an `output` to read.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        stdin: int = subprocess.DEVNULL,
        stdout: int | None = subprocess.DEVNULL,
        pass_fds: Sequence[int] = (),
    ) -> None:
        common = ["-hide_banner", "-nostdin", "-nostats", "-v", "repeat+level+info"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AV_LOG_")}
        environment.pop("FFREPORT", None)  # it would write addresses, passwords and all, to disk
        with contextlib.ExitStack() as ours, contextlib.ExitStack() as theirs:
            if stdin == subprocess.PIPE:
                stdin, end = _channel()
                theirs.callback(os.close, stdin)
                self.input = ours.enter_context(os.fdopen(end, "wb"))
            if stdout == subprocess.PIPE:
                end, stdout = _channel()
                theirs.callback(os.close, stdout)
                self.output = ours.enter_context(os.fdopen(end, "rb"))
            try:
                self.process = subprocess.Popen(
                    [ffmpeg_path(), *common, *arguments],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=subprocess.PIPE,
                    pass_fds=pass_fds,
                    env=environment,
                    start_new_session=True,  # Ctrl-C reaches only us, and we say what is kept
                )
            except OSError as error:
                raise BgcliError(
                    f"cannot start {ffmpeg_path()}: {error.strerror}; `bgcli doctor` checks ffmpeg"
                ) from None
            self._streams = ours.pop_all()
        self.log = Log()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                self.log.add(line.decode(errors="replace"))
        self.log.described.set()

    def wait(self) -> int:
        """The exit status, once the whole log has been read."""
        status = self.process.wait()
        self._listener.join()
        return status

    def cause(self) -> str:
        """Why it failed, in ffmpeg's words."""
        status = self.wait()
        if status < 0:
            return f"ffmpeg was stopped: {signal.strsignal(-status)}"
        return self.log.first_error or self.log.early_error or f"ffmpeg's status was {status}"

    def write_failure(self) -> str:
        """Why an output failed. The status is the system's error number, negated, if it was one."""
        status = self.wait()
        number = 256 - status
        return os.strerror(number) if number in _WRITE_ERRORS else self.cause()

    def ask_to_end(self) -> None:
        """Give it a moment to close its files. What it still sends is thrown away."""
        self.process.terminate()
        deadline = time.monotonic() + _GRACE
        with contextlib.suppress(OSError, ValueError):  # the reader may close the pipe first
            while self.process.poll() is None and time.monotonic() < deadline:
                if select.select([self.output], [], [], 0.05)[0]:
                    os.read(self.output.fileno(), _CHANNEL_BYTES)

    def kill(self) -> None:
        """End the process, which wakes any thread that waits on its pipes."""
        self.process.kill()
        self.wait()

    def stop(self) -> None:
        self.kill()
        with contextlib.suppress(OSError):
            self._streams.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
