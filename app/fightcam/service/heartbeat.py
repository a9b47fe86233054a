"""Fetches an address once a minute, so that an outside monitor notices a device that has died."""

from functools import partial

from fightcam.config.schema import Config
from fightcam.errors import OutputError
from fightcam.outputs.output import Device
from fightcam.outputs.transports import request
from fightcam.worker import Worker

_EVERY_S = 60.0


class Heartbeat(Worker):
    def __init__(self, device: Device) -> None:
        super().__init__("heartbeat", device.health, device.clock)
        self._address = device.config.notify.heartbeat
        self._due_at = 0.0

    def configure(self, config: Config) -> None:
        if config.notify.heartbeat != self._address:
            self._address, self._due_at = config.notify.heartbeat, 0.0
            self.submit(partial(self._fault, None))

    def beat(self) -> None:
        """Sends the heartbeat if it is due. The supervisor calls it, so the beats stop if that does."""
        if self._address and self._clock.monotonic() >= self._due_at:
            self._due_at = self._clock.monotonic() + _EVERY_S
            self.submit_if_room(partial(self._fetch, self._address.get_secret_value()), 2)

    def _fetch(self, address: str) -> None:
        try:
            request("GET", address, redirect=True)
        except OutputError as error:
            raise OutputError(f"The address in notify.heartbeat {error}.") from None
        self._fault(None)
