"""Puts the messages of all cameras into their recipients' queues, and reports what becomes of them."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from pathlib import PurePath

from fightcam.config.conflicts import unsafe_addresses
from fightcam.config.mistakes import key_name
from fightcam.config.schema import Config
from fightcam.config.sections.notify import MessageKind
from fightcam.events import Event
from fightcam.evidence import alert_pictures
from fightcam.evidence.views import View
from fightcam.outputs.losses import Losses
from fightcam.outputs.message_queue import FOLDER, MessageQueue, Waiting, message_file
from fightcam.outputs.messages import (
    STORAGE,
    Message,
    Notice,
    about_event,
    about_notice,
    follow_up,
    read_message,
)
from fightcam.outputs.output import Device
from fightcam.outputs.recipient import Recipient
from fightcam.outputs.routes import Route, routes_of
from fightcam.outputs.transports import Failure

log = logging.getLogger(__name__)

_CLOSING_S = 5.0
_REMOVED = "it was removed from the settings"


class Notifier:
    """Cameras that name the same address share its queues. Messages may be posted from any thread."""

    def __init__(self, device: Device) -> None:
        self._device, self._clock = device, device.clock
        self._losses, self._pictures = Losses(device), device.journal.pictures
        self._posting = threading.RLock()
        """Keeps a picture from being taken off the disk just as its message is queued."""

        self._earlier_pictures: dict[str, bytes] = {}
        self._routes: dict[str, list[Route]] = {}
        self._recipients: dict[str, Recipient] = {}

    def start(self) -> None:
        self.configure(self._device.config)
        self._losses.start()
        self._device.journal.ask_for_files(alert_pictures.FILES, self._earlier_pictures.update)
        self._device.journal.ask_for_files(f"{FOLDER}/*.json", self._restore)
        self._device.journal.ask_for_interrupted(self._end_interrupted)

    def configure(self, config: Config) -> None:
        routes = {name: list(routes_of(camera.notify)) for name, camera in config.all_cameras.items()}
        names = {route.recipient: route.name for own in routes.values() for route in own}
        old = self._recipients
        self._recipients = {key: old.get(key) or self._new_recipient(key, names[key]) for key in names}
        self._routes = routes
        for key in old.keys() - names.keys():
            with old[key].queue() as queue:
                for one in list(queue.waiting):
                    queue.give_up(one, _REMOVED)
            old[key].begin_closing()
        unsafe = " ".join(f"{key_name(key)} {problem}." for key, problem in unsafe_addresses(config))
        self._device.health.report("notify_address", unsafe or None)

    def waiting(self, camera: str) -> int:
        """The number of messages that are due to this camera's recipients."""
        keys = {route.recipient for route in self._routes_of([camera])}
        return sum(recipient.waiting for key, recipient in self._recipients.items() if key in keys)

    def post_event(self, event: Event, camera: Config, has_picture: bool = False) -> None:
        """Posts an event, and for a fight's start its escalation, which waits until it is due."""
        routes, message = self._routes_of([camera.name]), about_event(event, camera)
        if event.event_type == "pre_fight":  # it is worthless later
            routes = [one for one in routes if not self._faults().get(one.recipient)]
        if event.event_type != "fight_start":
            self._post(message, routes)
            return
        if event.test:
            self._losses.clear()
        message = message.model_copy(update={"has_picture": has_picture})
        self._post(message, routes)
        delay_s = 0.0 if event.test else camera.notify.escalate.after_s
        timing = {"delay_s": delay_s, "due": self._clock.now() + timedelta(seconds=delay_s)}
        self._post(follow_up(message, "unanswered").model_copy(update=timing), routes)
        self._keep_pictures()

    def reaches(self, camera: str, kind: MessageKind) -> bool:
        """Whether anybody is sent this kind of message about the camera."""
        return any(kind in route.kinds for route in self._routes_of([camera]))

    def post_notice(self, notice: Notice) -> None:
        config = self._device.config
        if notice.about == STORAGE:
            message = about_notice(notice, config.name, self._clock.now(), config)
            self._post(message, self._routes_of(config.all_cameras))
        elif camera := config.all_cameras.get(notice.about):
            message = about_notice(notice, camera.name, self._clock.now(), camera)
            self._post(message, self._routes_of([camera.name]))

    def end_escalation(self, fight: Event, tell: bool) -> None:
        """Withdraws a fight's escalation. With `tell`, all who had the alert hear that it is acknowledged."""
        spared: set[tuple[str, str]] = set()
        for key, recipient in self._recipients.items():
            with recipient.queue() as queue:
                spared |= {(key, request) for request in queue.withdraw_escalation(fight.id)}
        camera = self._device.config.of_event(fight.camera)
        routes = [
            route._replace(kinds=("acknowledged",))
            if route.reaches_people and (route.recipient, route.request) not in spared
            else route
            for route in self._routes_of([camera.name])
        ]
        if tell:
            self._post(follow_up(about_event(fight, camera), "acknowledged"), routes)

    def report_health(self) -> None:
        self._keep_pictures()
        names = {route.recipient: route.name for route in self._routes_of(self._routes)}
        failing = "; ".join(f"{names[key]} {why}" for key, why in self._faults().items() if key in names)
        fault = failing and f"Notifications fail: {failing}. Check the network and the notify section."
        self._device.health.report(
            "notify", " ".join(filter(None, (fault, self._losses.summary("message")))) or None
        )
        self._device.health.report("notify_picture", self._losses.summary("picture"))

    def close(self) -> None:
        for recipient in self._recipients.values():
            recipient.begin_closing()
        deadline = self._clock.monotonic() + _CLOSING_S
        for recipient in self._recipients.values():
            recipient.close(deadline)
        self.report_health()

    def _new_recipient(self, key: str, name: str) -> Recipient:
        queue = MessageQueue(key, self._clock, self._device.journal.save_file, partial(self._gave_up, name))
        recipient = Recipient(queue, partial(self._send, key), self._clock)
        recipient.start()
        return recipient

    def _routes_of(self, cameras: Iterable[str]) -> list[Route]:
        return [route for camera in cameras for route in self._routes.get(camera, ())]

    def _faults(self) -> dict[str, str]:
        return {key: fault for key, recipient in self._recipients.items() if (fault := recipient.fault)}

    def _post(self, message: Message, routes: Iterable[Route]) -> None:
        wanted = {(route.recipient, route.request): route for route in routes if message.kind in route.kinds}
        for route in wanted.values():
            own = {"request": route.request, "has_picture": message.has_picture and route.reaches_people}
            if recipient := self._recipients.get(route.recipient):
                with recipient.queue() as queue:
                    queue.add(message.model_copy(update=own))

    def _send(self, key: str, one: Waiting) -> None:
        """Sends a message under the present settings, without its picture if that is the obstacle."""
        message, late = one.message, one.is_late(self._clock.monotonic())
        routes = {(route.recipient, route.request): route for route in self._routes_of(self._routes)}
        if (route := routes.get((key, message.request))) is None:
            raise Failure("was removed from the settings", "refused")
        jpeg, obstacle = self._picture(message), None
        if message.has_picture and not jpeg:
            obstacle = "it has been deleted, or its camera has been renamed or sends none now"
        elif jpeg and not route.takes_pictures:
            obstacle = "it takes no pictures"
        elif jpeg and message.copies:
            obstacle = "it did not confirm the message that had one"
        elif jpeg:
            try:
                route.send(message.model_copy(update={"jpeg": jpeg}), late)
                return
            except Failure as failure:
                is_repeated = failure.kind == "failed" and one.failures and not failure.retry_after_s
                if failure.kind != "refused" and not is_repeated:
                    raise
                obstacle = f"with one it {failure}"
        route.send(message, late)
        if obstacle:
            self._losses.note(
                "picture", f'"{message.title}" went to {route.name} without its picture: {obstacle}.'
            )

    def _picture(self, message: Message) -> bytes | None:
        """A message's picture under the present privacy settings."""
        camera = self._device.config.all_cameras.get(message.camera)
        is_wanted = message.has_picture and camera and camera.notify.send_snapshots
        return self._pictures.get(message.subject, camera) if camera and is_wanted else None

    def _keep_pictures(self) -> None:
        with self._posting:
            self._pictures.keep_on_disk(set().union(*(one.pictured for one in self._recipients.values())))

    def _gave_up(self, recipient: str, message: Message, reason: str) -> None:
        self._losses.note("message", f'"{message.title}" to {recipient} was given up: {reason}.')

    def _restore(self, files: dict[str, bytes]) -> None:
        with self._posting:
            self._pictures.restore(self._earlier_pictures)
            self._earlier_pictures.clear()
            found = self._by_recipient(files)
            for key, recipient in self._recipients.items():
                with recipient.queue() as queue:
                    queue.restore(found[key])
            self._keep_pictures()

    def _by_recipient(self, files: dict[str, bytes]) -> dict[str, dict[str, Message]]:
        """Reads an earlier run's messages. Those of version 1 are written anew where they must be."""
        save = self._device.journal.save_file
        found: dict[str, dict[str, Message]] = defaultdict(dict)
        for file, content in files.items():
            try:
                message = read_message(file, content)
            except ValueError:
                log.warning("notify: %s is damaged or from a newer fightcam, and is left alone", file)
                continue
            if message.jpeg:
                rotation = self._device.config.of_event(message.camera).camera.rotation
                self._pictures.put(message.subject, message.jpeg, View((), rotation))
            key = PurePath(file).name.partition("-")[0]
            if key in self._recipients and not message.jpeg:
                found[key][file] = message
                continue
            # Version 1 held the picture, and had one queue for all recipients of an address.
            heirs = [one for one in self._recipients if key in (one, one.partition(".")[0])]
            for heir in heirs:
                found[heir][copy := message_file(heir)] = message.model_copy(update={"jpeg": None})
                save(copy, message.model_dump_json().encode())
            if not heirs:
                self._gave_up("an address", message, _REMOVED)
            save(file, None)
        return found

    def _end_interrupted(self, ends: list[Event]) -> None:
        for end in ends:
            if camera := self._device.config.all_cameras.get(end.camera):
                self.post_event(end.model_copy(update={"delayed": True}), camera)
