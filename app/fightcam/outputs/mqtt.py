"""Events and state out to the broker, and commands in."""

import json
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from paho.mqtt.client import MQTTMessage

from fightcam.config.fields import device_id
from fightcam.config.schema import Config
from fightcam.events import Alert, Event
from fightcam.frames import Frame
from fightcam.health import Health
from fightcam.outputs.broker import Connection
from fightcam.outputs.home_assistant import base_topic, discovery_message, discovery_topic
from fightcam.outputs.pictures import snapshot
from fightcam.outputs.worker import OutputError, Worker

log = logging.getLogger(__name__)

COMMANDS = ("armed", "threshold")

_FIRST_RETRY_S = 0.25
_LAST_RETRY_S = 4.0
_MAX_COMMAND_BYTES = 32
_MAX_WAITING_MESSAGES = 100


class Mqtt(Worker):
    """An event leaves the outbox when the broker has confirmed it, so it arrives at least once, in order."""

    def __init__(
        self,
        config: Config,
        health: Health,
        on_delivered: Callable[[Event], None],
        on_command: Callable[[str, str], None],
    ) -> None:
        super().__init__("mqtt", health)
        self._config = config
        self._on_delivered = on_delivered
        self._on_command = on_command
        self._connection: Connection | None = None
        self._retry_at = 0.0
        self._retry_s = _FIRST_RETRY_S
        self._outbox: deque[tuple[Event, float]] = deque(maxlen=config.mqtt.outbox_size)
        self._picture: tuple[str, Frame] | None = None
        self._state = {"fight": "OFF"}
        self._published: dict[str, str] = {}

    @property
    def connected(self) -> bool:
        return self._connection is not None

    @property
    def waiting(self) -> int:
        return len(self._outbox)

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def send(self, alert: Alert) -> None:
        self.submit(lambda: self._accept(alert))

    def send_backlog(self, events: list[Event]) -> None:
        """Events of an earlier run. They are late whatever their age: a restart begins with `fight` OFF."""
        self.submit(lambda: self._accept_backlog(events))

    def set_state(self, state: dict[str, str]) -> None:
        """Payloads of retained topics. Only those that changed are published."""
        self.submit(lambda: self._state.update(state))

    def _configure(self, config: Config) -> None:
        old = self._config
        if (config.name, config.mqtt) != (old.name, old.mqtt):
            same_broker = (config.mqtt.host, config.mqtt.port) == (old.mqtt.host, old.mqtt.port)
            moved = discovery_topic(config) != discovery_topic(old) or not config.mqtt.home_assistant
            with suppress(OutputError):
                if self._connection and same_broker and moved and old.mqtt.home_assistant:
                    self._connection.publish(discovery_topic(old), "", retain=True)
            self._disconnect()
            self._outbox = deque(self._outbox, maxlen=config.mqtt.outbox_size)
            self._retry_at = 0.0
            self._fault(None)
        self._config = config

    def _accept(self, alert: Alert) -> None:
        event = alert.event
        if event.event_type != "pre_fight":
            self._state["fight"] = "ON" if event.event_type == "fight_start" else "OFF"
        elif self._connection is None:
            return  # a warning is worthless later, and must not push fights out of the outbox
        if self._config.mqtt.host:
            if len(self._outbox) == self._outbox.maxlen:
                log.warning("mqtt: the outbox is full; event %s will not be sent", self._outbox[0][0].id)
            self._outbox.append((event, alert.raised_at))
            if event.event_type == "fight_start" and alert.frame and self._config.mqtt.send_snapshots:
                self._picture = (event.id, alert.frame)

    def _accept_backlog(self, events: list[Event]) -> None:
        known = {(event.id, event.event_type) for event, _ in self._outbox}
        older = [(event, -math.inf) for event in events if (event.id, event.event_type) not in known]
        self._outbox = deque([*older, *self._outbox], maxlen=self._outbox.maxlen)

    def _tick(self) -> float:
        if not self._config.mqtt.host or not self._may_try():
            return min(1.0, self._retry_at - time.monotonic()) if self._config.mqtt.host else 60.0
        try:
            connection = self._connection or self._connect()
            connection.check()
            if self._outbox:
                self._deliver_oldest(connection)
            # A fight that is going on does not wait for a long backlog.
            if not self._outbox or self._state["fight"] == "ON":
                self._publish_state(connection)
        except OutputError as error:
            self._fault(str(error))
            self._drop_connection()
            self._retry_at = time.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)
        return 0.0 if self._outbox else 0.5

    def _may_try(self) -> bool:
        # A failing attempt can take seconds, so queued jobs go first.
        return self.connected or (time.monotonic() >= self._retry_at and self._jobs.empty())

    def _connect(self) -> Connection:
        config, base = self._config, base_topic(self._config)
        # Always the same id, so that the broker ends a dead session now and not after we are back online.
        client_id = f"fightcam-{config.name}-{device_id()}"
        self._connection = connection = Connection(config.mqtt, client_id, f"{base}/available", self._heard)
        topics = [f"{base}/{command}/set" for command in COMMANDS]
        if config.mqtt.home_assistant:
            topics.append(f"{config.mqtt.discovery_prefix}/status")
        connection.subscribe(topics)
        self._announce(connection)
        self._retry_s = _FIRST_RETRY_S
        self._fault(None)
        return connection

    def _announce(self, connection: Connection) -> None:
        self._published.clear()
        if self._config.mqtt.home_assistant:
            message = json.dumps(discovery_message(self._config))
            connection.publish(discovery_topic(self._config), message, retain=True)
        self._publish_state(connection)  # before `online`, which would make a stale ON count
        self._retain(connection, "available", "online")

    def _deliver_oldest(self, connection: Connection) -> None:
        event, raised_at = self._outbox[0]
        base = base_topic(self._config)
        delayed = time.monotonic() - raised_at > self._config.mqtt.delayed_after_s
        if event.event_type == "fight_start" and not delayed:
            self._retain(connection, "fight", "ON")
        connection.publish(f"{base}/event", event.model_copy(update={"delayed": delayed}).model_dump_json())
        self._outbox.popleft()
        if event.event_type != "pre_fight":
            self._on_delivered(event)
        if event.event_type == "fight_end" and not delayed:
            self._retain(connection, "fight", "OFF")
        if self._picture and self._picture[0] == event.id:
            (_, frame), self._picture = self._picture, None
            if self._config.mqtt.send_snapshots and not delayed:
                connection.publish(f"{base}/snapshot", snapshot(frame, self._config.privacy.masks))

    def _publish_state(self, connection: Connection) -> None:
        for topic, payload in self._state.items():
            self._retain(connection, topic, payload)

    def _retain(self, connection: Connection, topic: str, payload: str) -> None:
        if self._published.get(topic) != payload:
            connection.publish(f"{base_topic(self._config)}/{topic}", payload, retain=True)
            self._published[topic] = payload

    def _heard(self, message: MQTTMessage) -> None:
        """Runs on paho's thread."""
        if 0 < len(message.payload) <= _MAX_COMMAND_BYTES:
            self.submit(lambda: self._obey(message), _MAX_WAITING_MESSAGES)
        elif message.payload:
            log.warning("mqtt: ignored a command of over %d bytes", _MAX_COMMAND_BYTES)

    def _obey(self, message: MQTTMessage) -> None:
        topic, text = message.topic, message.payload.decode(errors="replace").strip()
        if not topic.endswith("/set"):
            if text == "online" and not message.retain and self._connection:
                with suppress(OutputError):  # the next tick finds out
                    self._announce(self._connection)
        elif message.retain:
            log.warning("mqtt: ignored a retained command on %s; clear it at the broker", topic)
        elif not self._config.mqtt.allow_commands:
            log.warning("mqtt: ignored a command on %s, as mqtt.allow_commands is off", topic)
        else:
            self._on_command(topic.split("/")[-2], text)

    def _drop_connection(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(OutputError):
                self._retain(self._connection, "fight", "OFF")
        self._drop_connection()

    def _finish(self) -> None:
        with suppress(OutputError):
            while self._connection is not None and self._outbox:
                self._deliver_oldest(self._connection)
        self._disconnect()
