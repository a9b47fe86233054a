"""Stands in for the kernel behind gpiod. Settings and values are the library's own classes.

As on a Pi, a line keeps its level when it is released or its process dies. Levels go to a file, so that
they can be read from another process.
"""

import errno
import fcntl
import os
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import gpiod
from gpiod.line import Bias, Direction, Value

from fightcam.outputs import gpio

_LINES = 54


class FakeBoard:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.refusal = None
        """An errno with which every chip refuses to open."""

        self.failing_writes = 0

        if not self.folder.exists():
            self.folder.mkdir(parents=True)
            (self.folder / "gpiochip0").write_text("gpio-brcmstb@107d508500")
            (self.folder / "gpiochip4").write_text("pinctrl-rp1")

    def install(self, replace=setattr):
        replace(gpio, "DEVICES", self.folder)
        replace(gpiod, "Chip", self._chip)
        replace(gpiod, "request_lines", self._request)
        return self

    def levels(self, pin=17, chip="gpiochip4"):
        """Every level that the line has had, without repeats."""
        path = self.folder / f"{chip}.{pin}".replace("gpiochip", "line")
        written = [int(digit) for digit in path.read_text()] if path.exists() else []
        return [level for index, level in enumerate(written) if written[index - 1 : index] != [level]]

    def _chip(self, path):
        if self.refusal:
            raise OSError(self.refusal, os.strerror(self.refusal), path)
        info = SimpleNamespace(label=Path(path).read_text(), num_lines=_LINES)
        return nullcontext(SimpleNamespace(get_info=lambda: info))

    def _request(self, path, config, consumer=None):
        self._chip(path)
        ((pin, settings),) = config.items()
        if not 0 <= pin < _LINES:
            raise ValueError("line offset of out range")
        assert settings.direction is Direction.OUTPUT
        assert settings.bias is (Bias.PULL_UP if settings.active_low else Bias.PULL_DOWN)
        return _Request(
            self, self.folder / f"{Path(path).name}.{pin}".replace("gpiochip", "line"), pin, settings
        )


class _Request:
    def __init__(self, board, path, pin, settings):
        self._board = board
        self._pin, self._active_low = pin, settings.active_low
        self._file = path.open("ab", buffering=0)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY)) from None
        self.set_value(pin, settings.output_value)

    def set_value(self, line, value):
        if self._file.closed:
            raise gpiod.RequestReleasedError
        assert line == self._pin and isinstance(value, Value)
        if value is Value.ACTIVE and self._board.failing_writes:
            self._board.failing_writes -= 1
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        self._file.write(b"1" if (value is Value.ACTIVE) != self._active_low else b"0")

    def release(self):
        self._file.close()
