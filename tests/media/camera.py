"""A made-up camera on loopback, whose events are set by the clock, and a link that can fail."""

import contextlib
import http.server
import math
import select
import socket
import threading
import time
from fractions import Fraction

import av
import cv2
import numpy as np

RATE = 25


class Camera:
    """It sends H.264 with sound as MPEG-TS. Each connection's clock counts its own frames.

    A box crosses the view for `length` seconds, once in each `period` from `epoch` on.
    """

    def __init__(self, period=4.0, length=1.2, lead=2.0, view=0):
        self.epoch, self.period, self.length = time.time() + lead, period, length
        coarse = np.random.default_rng(view).integers(40, 140, (6, 8, 3), np.uint8)
        self._scene = cv2.resize(coarse, (160, 120))
        self._away_until = self._stalled_until = 0.0
        self._catches_up = False
        self._resets = 0
        self.closed = False

    def events(self, until):
        starts = np.arange(self.epoch, until, self.period)
        return [(start, start + self.length) for start in starts]

    def stall(self, seconds, catches_up=False):
        """What it films meanwhile is lost, or else sent late."""
        self._catches_up, self._stalled_until = catches_up, time.time() + seconds

    def reset(self, away=0.0):
        self._away_until = time.time() + away
        self._resets += 1

    def picture(self, moment):
        picture, phase = self._scene.copy(), (moment - self.epoch) % self.period
        if moment >= self.epoch and phase < self.length:
            left = 10 + round(abs((phase * 80 + 110) % 220 - 110))
            picture[50:80, left : left + 24] = (60, 220, 250)
        return picture

    def send(self, file):
        resets, due = self._resets, time.time()
        options = {"flush_packets": "1", "pes_payload_size": "0"}
        with av.open(file, "w", "mpegts", container_options=options) as stream:
            video = stream.add_stream("libx264", RATE, width=160, height=120)
            video.codec_context.options = {
                "preset": "ultrafast",
                "tune": "zerolatency",
                "g": "12",
                "crf": "18",
            }
            video.codec_context.thread_count = 1
            audio = stream.add_stream("aac", 8000, layout="mono")
            tone = np.sin(np.arange(8000 // RATE, dtype=np.float32) * (math.pi / 8))[None] / 2
            for number in range(2**62):
                time.sleep(max(0, due - time.time()))
                while time.time() < self._stalled_until and not self.closed:
                    time.sleep(0.02)
                    due = due if self._catches_up else time.time()
                if self.closed or resets != self._resets:
                    return
                frame = av.VideoFrame.from_ndarray(self.picture(due), "bgr24")
                sound = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
                frame.pts, frame.time_base = number, Fraction(1, RATE)
                sound.pts, sound.sample_rate = number * tone.size, 8000
                stream.mux(video.encode(frame) + audio.encode(sound))
                due += 1 / RATE

    def pipe_into(self, process):
        def feed():
            with contextlib.suppress(OSError, ValueError, av.FFmpegError), process.stdin:
                self.send(process.stdin.raw)

        threading.Thread(target=feed, daemon=True).start()

    @contextlib.contextmanager
    def served(self):
        """Yields its port."""
        camera = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if time.time() < camera._away_until:
                    return self.send_error(503)
                self.send_response(200)
                self.end_headers()
                with contextlib.suppress(OSError, av.FFmpegError):
                    camera.send(self.connection.makefile("wb", buffering=0))

        with serving(Handler) as port:
            try:
                yield port
            finally:
                self.closed = True


@contextlib.contextmanager
def serving(handler):
    """Yields the port of an HTTP server on loopback."""
    handler.log_message = lambda *_: None
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Link(contextlib.AbstractContextManager):
    """Passes connections on to a port of loopback. With a `tls` context it encrypts them."""

    def __init__(self, port, tls=None):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self._sockets = self._listener.getsockname()[1], []
        threading.Thread(target=self._accept, args=(port, tls), daemon=True).start()

    def _accept(self, port, tls):
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._join, args=(near, port, tls), daemon=True).start()

    def _join(self, near, port, tls):
        with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as sockets:
            near = sockets.enter_context(tls.wrap_socket(near, server_side=True) if tls else near)
            far = sockets.enter_context(socket.create_connection(("127.0.0.1", port)))
            self._sockets.append(far)
            while True:
                for ready in select.select([near, far], [], [])[0]:
                    if not (content := ready.recv(1 << 16)):
                        return
                    (far if ready is near else near).sendall(content)

    def cut(self):
        while self._sockets:
            with contextlib.suppress(OSError):
                self._sockets.pop().shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.cut()
        self._listener.close()
