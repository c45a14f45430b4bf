"""A port of this machine that leads to an encrypted connection of our own making."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator

_CHUNK = 1 << 16  # bytes


@contextlib.contextmanager
def tunnel(connect: Callable[[], ssl.SSLSocket]) -> Iterator[str]:
    """Its host and port. Connections that are open at the end of the block go on."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with contextlib.suppress(OSError), connect() as far:
                _pass_on(self.request, far)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _pass_on(near: socket.socket, far: ssl.SSLSocket) -> None:
    while True:
        for ready in [far] if far.pending() else select.select([near, far], [], [])[0]:
            ready.setblocking(False)  # what has come may be only for TLS itself
            try:
                content = ready.recv(_CHUNK)
            except (ssl.SSLWantReadError, BlockingIOError):
                continue
            if not content:
                return
            other = far if ready is near else near
            other.setblocking(True)
            other.sendall(content)
