"""Drives Firefox over its Marionette protocol: JSON, after its length and a colon."""

import json
import socket


class Firefox:
    def __init__(self, port):
        self._stream = socket.create_connection(("127.0.0.1", port), 90).makefile("rwb")
        self._receive()
        self.send("NewSession")
        self.send("SetTimeouts", implicit=30_000)

    def send(self, command, **parameters):
        text = json.dumps([0, 0, f"WebDriver:{command}", parameters])
        self._stream.write(f"{len(text)}:{text}".encode())
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def find(self, selector):
        return self.send("FindElement", using="css selector", value=selector)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))
