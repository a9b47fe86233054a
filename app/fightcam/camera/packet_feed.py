"""Brings a camera's own packets to the recorder: those of the watched stream, or of its main stream."""

import threading
from collections.abc import Callable
from contextlib import closing

from fightcam.clock import Clock
from fightcam.errors import FightcamError, LoginRefused
from fightcam.evidence.recorder import Recorder
from fightcam.health import Health
from fightcam.sources.live import Source
from fightcam.sources.network import Packets

_RETRY_S = 5.0
_LOGIN_RETRY_S = 2100.0  # or the camera may lock out the stream that is watched as well


class PacketFeed:
    """Connects a source's compressed packets to the recorder. For the loop's thread."""

    def __init__(self, recorder: Recorder, health: Health, clock: Clock) -> None:
        self._recorder, self._health, self._clock = recorder, health, clock
        self._main_stream: Callable[[], Packets] | None = None
        self._stopping = threading.Event()

    def update(self, source: Source, has_picture: bool) -> None:
        """Opens the main stream while it would be recorded and the login has worked, or else closes it."""
        if source.tap:
            source.tap.listener = self._recorder.add_packet if self._recorder.is_active else None
        wanted = source.main_stream if self._recorder.is_active else None
        if wanted is not self._main_stream:
            self.close()
            if wanted and has_picture:
                self._main_stream, self._stopping = wanted, threading.Event()
                arguments = (wanted, self._stopping)
                threading.Thread(target=self._read, args=arguments, name="main-stream", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()
        self._main_stream = None
        self._health.report("main_stream", None)

    def _read(self, open_stream: Callable[[], Packets], stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with closing(open_stream()) as packets:
                    for packet in packets:
                        if stopping.is_set():
                            return
                        self._health.report("main_stream", None)
                        self._recorder.add_packet(packet)
            except FightcamError as error:
                if not stopping.is_set():
                    self._health.report(
                        "main_stream", f"Clips come from the small stream. Main stream: {error}"
                    )
                self._clock.wait(stopping, _LOGIN_RETRY_S if isinstance(error, LoginRefused) else _RETRY_S)
