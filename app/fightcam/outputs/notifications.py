"""Messages through Apprise, and the webhook."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import PurePath

from pydantic import ValidationError

from fightcam.config.schema import Config
from fightcam.events import Alert, Event
from fightcam.health import Finding
from fightcam.outputs.carriers import AppriseCarrier, Carrier, Webhook
from fightcam.outputs.destination import FOLDER, Destination
from fightcam.outputs.messages import MESSAGE_VERSION, Message, Notice, about_event, about_notice
from fightcam.outputs.output import Device, Output, OutputContext
from fightcam.video.pictures import masked_again, snapshot

log = logging.getLogger(__name__)

_CLOSING_S = 5.0


def _carriers(config: Config) -> dict[str, Carrier]:
    """By a key that gives nothing of the address away."""
    urls, webhook = config.notify.urls, config.notify.webhook
    kinds = [(AppriseCarrier, url) for url in urls] + ([(Webhook, webhook)] if webhook else [])
    return {
        hashlib.sha256(f"{kind.keeps_order}{url.get_secret_value()}".encode()).hexdigest()[:16]: kind(
            url.get_secret_value()
        )
        for kind, url in kinds
    }


class Notifier:
    """The destinations of all cameras. Cameras that name the same address share its outbox."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._destinations: dict[str, Destination] = {}

    def start(self) -> None:
        self.configure(self._device.config)
        self._device.journal.ask_for_files(f"{FOLDER}/*.json", self._restore)
        self._device.journal.ask_for_interrupted(self._end_interrupted)

    def configure(self, config: Config) -> None:
        old = self._destinations
        carriers = {
            key: one for camera in config.all_cameras.values() for key, one in _carriers(camera).items()
        }
        new = {key: old[key] for key in carriers if key in old}
        for key in [key for key in carriers if key not in old]:
            new[key] = Destination(key, carriers[key], self._device.journal, self._device.clock, self._vet)
            new[key].start()
        self._destinations = new
        for key in old.keys() - new.keys():
            old[key].begin_closing(discard=True)

    def of(self, cameras: Iterable[Config], webhook_only: bool = False) -> list[Destination]:
        carriers = {key: one for camera in cameras for key, one in _carriers(camera).items()}
        wanted = [key for key, one in carriers.items() if isinstance(one, Webhook) or not webhook_only]
        return [destination for key, destination in self._destinations.items() if key in wanted]

    def tell(self, notice: Notice, cameras: list[Config]) -> None:
        message = about_notice(notice, self._device.clock.now(), cameras[0])
        for destination in self.of(cameras):
            destination.post(message)

    def report_health(self) -> None:
        failing = [f"{one.name} {one.fault}" for one in self._destinations.values() if one.fault]
        message = f"Notifications fail: {'; '.join(failing)}. Check the network and the notify section."
        self._device.health.report(Notifications.key, message if failing else None)

    def close(self) -> None:
        for destination in self._destinations.values():
            destination.begin_closing()
        give_up_at = self._device.clock.monotonic() + _CLOSING_S
        for destination in self._destinations.values():
            destination.join(max(give_up_at - self._device.clock.monotonic(), 0))
        self.report_health()

    def _vet(self, message: Message) -> Message:
        camera, jpeg = self._device.config.all_cameras.get(message.camera), None
        if message.jpeg and camera and camera.notify.send_snapshots:
            jpeg = masked_again(message.jpeg, camera.privacy.masks)
        return message.model_copy(update={"jpeg": jpeg})

    def _restore(self, files: dict[str, bytes]) -> None:
        found: dict[str, dict[str, Message]] = {}
        for file, content in files.items():
            key = PurePath(file).name.partition("-")[0]
            try:
                message = Message.model_validate_json(content)
            except ValidationError:
                log.warning("notify: %s is damaged, and is left alone", file)
                continue
            if message.version > MESSAGE_VERSION:
                log.warning("notify: %s is from a newer fightcam, and is left alone", file)
            elif key in self._destinations:
                found.setdefault(key, {})[file] = message
            else:
                log.warning("notify: %r will not be sent, as its address was removed", message.title)
                self._device.journal.save_file(file, None)
        for key, destination in self._destinations.items():
            destination.restore(found.get(key, {}))

    def _end_interrupted(self, ends: list[Event]) -> None:
        for end in ends:
            if camera := self._device.config.all_cameras.get(end.camera):
                for destination in self.of([camera], webhook_only=True):
                    destination.post(about_event(end.model_copy(update={"delayed": True}), camera))


class Notifications(Output):
    """People are told when a fight starts. The webhook gets every event."""

    key, title, check_name = "notify", "Notify", "notify"
    remedy = "Check the network and each address in the notify section, then run test-alarm."

    def __init__(self, context: OutputContext) -> None:
        self._config = context.config
        self._notifier = context.device.shared(Notifier)

    @staticmethod
    def target(config: Config) -> str | None:
        return ", ".join(carrier.name for carrier in _carriers(config).values()) or None

    @classmethod
    def confirmation(cls, config: Config) -> str:
        return f"the message was taken by {cls.target(config)}"

    @classmethod
    def check(cls, config: Config, in_use: bool) -> Finding:
        return Finding("ok", f"Messages go to {cls.target(config)}. Only test-alarm shows that they arrive.")

    @property
    def waiting(self) -> int:
        return sum(map(len, self._notifier.of([self._config])))

    def start(self) -> None:
        """The destinations run by themselves."""

    def configure(self, config: Config) -> None:
        self._config = config

    def send(self, alert: Alert) -> None:
        config, event = self._config, alert.event
        destinations = self._notifier.of([config], webhook_only=event.event_type != "fight_start")
        if not destinations:
            return
        hooks = self._notifier.of([config], webhook_only=True)
        frame = alert.frame if config.notify.send_snapshots and config.notify.urls else None
        jpeg = snapshot(frame, config.privacy.masks) if frame else None
        for destination in destinations:
            # A warning is worthless later, and must not push fights out of the outbox.
            if event.event_type != "pre_fight" or not destination.fault:
                destination.post(about_event(event, config, None if destination in hooks else jpeg))

    def stop(self, removed: bool) -> None:
        """What waits is still sent."""
