"""A camera on loopback that sends JPEGs over HTTP, with no timestamps."""

import base64
import http.server
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count

import cv2

from support.clock import timeline

FPS = 12


@contextmanager
def jpeg_camera(draw, login=None):
    """Gives its host. It has /stream, /picture and the page /."""
    closing = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            kinds = {
                "/stream": "multipart/x-mixed-replace;boundary=next",
                "/picture": "image/jpeg",
                "/": "text/html",
            }
            if (
                login
                and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}"
            ):
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            else:
                self.send_response(200 if self.path in kinds else 404)
                self.send_header("Content-Type", kinds.get(self.path, "text/plain"))
            self.end_headers()
            with suppress(OSError):
                if self.path == "/stream" and not (login and not self.headers["Authorization"]):
                    self._stream()
                self.wfile.write(self._jpeg() if self.path == "/picture" else b"<h1>A camera</h1>")

        def _stream(self):
            zero = time.monotonic()
            for index in count():
                if closing.wait(zero + index / FPS - time.monotonic()):
                    return
                jpeg = self._jpeg()
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")

        def _jpeg(self):
            return cv2.imencode(".jpg", draw(320, 240))[1].tobytes()

        def log_message(self, *_):
            pass

    with timeline.skipping(False), http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            closing.set()
            server.shutdown()
