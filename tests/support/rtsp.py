"""An RTSP camera on loopback: live H.264 over RTP (RFC 2326, RFC 6184), with faults on demand."""

import base64
import re
import socket
import socketserver
import ssl
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

from support.clock import timeline

_FPS = 20
_PAYLOAD_BYTES = 1400
_SDP = (
    "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
    "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:video\r\n"
)


class RtspCamera(socketserver.ThreadingTCPServer):
    """`draw(width, height)` gives each BGR picture. Every connection starts its timestamps afresh.

    `stamp_s(index)` gives each frame's timestamp, and `burst` frames are sent together. `packets()` gives
    each frame ready encoded, in place of `draw`. With `certificates`, which are PEM files with their keys, it
    speaks TLS: each connection takes the next one, and the last stays.
    """

    daemon_threads = True

    def __init__(
        self,
        draw,
        login=None,
        *,
        challenge='Basic realm="camera"',
        udp_only=False,
        stamp_s=lambda index: index / _FPS,
        burst=1,
        packets=None,
        size=(320, 240),
        codec="H264",
        certificates=(),
    ):
        super().__init__(("127.0.0.1", 0), _Session)
        self.draw, self.login = draw, login
        self.challenge, self.udp_only, self.stamp_s, self.burst = challenge, udp_only, stamp_s, burst
        self.packets, self.size = packets, size
        self.codec, self.certificates = codec, list(certificates)
        self.plays = self.wrong_logins = 0
        self.session = None
        """The newest. Set its `stalled`, `frozen` or `ticks`."""

        self.closing = False

    @property
    def address(self):
        return f"127.0.0.1:{self.server_address[1]}/live"

    def finish_request(self, request, address):
        with suppress(OSError):
            if self.certificates:
                context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
                context.load_cert_chain(
                    self.certificates.pop(0) if self.certificates[1:] else self.certificates[0]
                )
                request = context.wrap_socket(request, server_side=True)
            with request:
                super().finish_request(request, address)

    def __enter__(self):
        self._real_time = timeline.skipping(False)
        self._real_time.__enter__()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing = True
        self.shutdown()
        self.server_close()
        self._real_time.__exit__(None, None, None)


class _Session(socketserver.StreamRequestHandler):
    stalled = frozen = False
    ticks = 900_000_000
    _sequence = 0
    _udp_port = None

    def handle(self):
        with suppress(OSError):
            if self._negotiate():
                self.server.session, self.server.plays = self, self.server.plays + 1
                self._play()

    def _negotiate(self):
        while line := self.rfile.readline().decode():
            headers = {}
            while header := self.rfile.readline().decode().strip():
                name, _, value = header.partition(": ")
                headers[name] = value
            method, login = line.split()[0], self.server.login
            status, extra, body = "200 OK", "", ""
            if login and headers.get("Authorization") != f"Basic {base64.b64encode(login.encode()).decode()}":
                status, extra = "401 Unauthorized", f"WWW-Authenticate: {self.server.challenge}\r\n"
                self.server.wrong_logins += "Authorization" in headers
            elif method == "DESCRIBE" and "/nowhere" in line:
                status = "404 Not Found"
            elif method == "DESCRIBE":
                body = _SDP.replace("H264", self.server.codec)
                extra = f"Content-Type: application/sdp\r\nContent-Length: {len(body)}\r\n"
            elif method == "SETUP" and self.server.udp_only:
                if port := re.search(r"client_port=(\d+)", headers["Transport"]):
                    self._udp_port, extra = (
                        int(port[1]),
                        f"Transport: {headers['Transport']}\r\nSession: 1\r\n",
                    )
                else:
                    status = "461 Unsupported Transport"
            elif method == "SETUP":
                extra = "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\nSession: 1\r\n"
            self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{extra}\r\n{body}".encode())
            if method == "PLAY" and status == "200 OK":
                return True
        return False

    def _play(self):
        encoder = av.CodecContext.create("libx264", "w")
        (encoder.width, encoder.height), encoder.pix_fmt = self.server.size, "yuv420p"
        encoder.time_base, encoder.thread_count = Fraction(1, _FPS), 1
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
        picture, index, stamp_s = None, 0, self.server.stamp_s
        due_at = time.monotonic()
        while not self.server.closing:
            due_at += 0 if index % self.server.burst else self.server.burst / _FPS
            time.sleep(max(due_at - time.monotonic(), 0))
            if self.stalled:
                continue
            if self.server.packets:
                packets = [self.server.packets()]
            else:
                if picture is None or not self.frozen:
                    picture = self.server.draw(encoder.width, encoder.height)
                packets = encoder.encode(av.VideoFrame.from_ndarray(picture, "bgr24"))
            index += 1
            self.ticks += round(90_000 * (stamp_s(index) - stamp_s(index - 1)))
            for packet in packets:
                units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
                payloads = [payload for unit in units for payload in _fragments(unit)]
                for number, payload in enumerate(payloads, 1):
                    self._send(payload, is_last=number == len(payloads))

    def _send(self, payload, is_last):
        self._sequence += 1
        header = struct.pack(">BBHII", 0x80, 96 | is_last << 7, self._sequence % 2**16, self.ticks % 2**32, 1)
        if self._udp_port:
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.sendto(header + payload, ("127.0.0.1", self._udp_port))
        else:
            self.wfile.write(struct.pack(">cBH", b"$", 0, len(header) + len(payload)) + header + payload)


def _fragments(unit):
    if len(unit) <= _PAYLOAD_BYTES:
        yield unit
        return
    for start in range(1, len(unit), _PAYLOAD_BYTES):
        flags = (start == 1) << 7 | (start + _PAYLOAD_BYTES >= len(unit)) << 6
        yield bytes([unit[0] & 0xE0 | 28, flags | unit[0] & 0x1F]) + unit[start : start + _PAYLOAD_BYTES]
