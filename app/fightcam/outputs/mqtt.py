"""Events and state out to the broker, and commands in."""

import json
import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from paho.mqtt.client import MQTTMessage

from fightcam.config.fields import device_id
from fightcam.config.schema import Config
from fightcam.errors import FightcamError, OutputError
from fightcam.events import Alert, Event
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.store import EventStore
from fightcam.health import Finding
from fightcam.outputs.broker import Connection, RefusedTopics
from fightcam.outputs.home_assistant import base_topic, discovery_message, discovery_topic
from fightcam.outputs.outbox import Outbox, PendingEvent
from fightcam.outputs.output import Output, OutputContext
from fightcam.worker import Worker

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 0.25
_LAST_RETRY_S = 4.0
_MAX_COMMAND_BYTES = 32
_MAX_WAITING_MESSAGES = 100
_PICTURE_TRIES = 2  # a broker may hang up on large messages, which must not block the outbox
_HOLDING_S = 0.005
_REJOINING_S = 120.0  # after an outage, Home Assistant may be back this much later than the camera


class Mqtt(Worker, Output):
    """Publishes one camera's events. Each waits until the broker confirms it: at least once, in order."""

    key, title, check_name = "mqtt", "MQTT", "broker"
    remedy = "Check the network, that the broker runs, and the mqtt section."

    def __init__(self, context: OutputContext) -> None:
        super().__init__(self.key, context.health, context.device.clock)
        self._config = config = context.config
        self._device, self._journal = context.device, context.device.journal
        self._on_command = context.on_command
        self._connection: Connection | None = None
        self._refusals = RefusedTopics(self._clock)
        self._retry_at = 0.0
        self._retry_s = _FIRST_RETRY_S
        self._offered = self._accepted = 0
        self._outbox = Outbox(config.mqtt.outbox_size, self._clock)
        self._last_fight: PendingEvent | None = None
        self._last_fight_at = 0.0
        self._removed = False
        self._home_assistant_left_at = math.inf
        self._state = {"fight": "OFF"}
        self._published: dict[str, str] = {}

    @staticmethod
    def target(config: Config) -> str | None:
        return config.mqtt.host and f"{config.mqtt.host}:{config.mqtt.effective_port}"

    @classmethod
    def confirmation(cls, config: Config) -> str:
        return f"fight_start and fight_end were confirmed on {base_topic(config)}/event"

    @classmethod
    def check(cls, config: Config, in_use: bool) -> Finding:
        if not in_use:
            Connection(config.mqtt).close()
        return Finding("ok", f"{cls.target(config)} accepts the connection.")

    @property
    def connected(self) -> bool | None:
        return self._connection is not None if self._config.mqtt.host else None

    @property
    def waiting(self) -> int:
        return self._offered - self._accepted + len(self._outbox)

    def configure(self, config: Config) -> None:
        self.submit(lambda: self._configure(config))

    def send(self, alert: Alert) -> None:
        if self._config.mqtt.host and self._config.mqtt.send_snapshots:
            self._journal.pictures.hold(alert, self._config)
        self._offered += 1  # it is waiting from now on, even if this output's thread is held up
        self.submit(partial(self._accept, alert, self._offered), alert.event)

    def start(self) -> None:
        super().start()
        self._journal.ask_for_backlog(self._config.name, self._send_backlog)

    def stop(self, removed: bool) -> None:
        self._removed = removed
        self.close()

    def set_state(self, state: Mapping[str, str]) -> None:
        """Publishes each state as a retained topic."""
        self.submit(lambda: self._state.update(state))

    def _send_backlog(self, events: list[Event]) -> None:
        """Queues the unconfirmed events of an earlier run. New events wait for this call."""
        self.submit(lambda: self._outbox.add_backlog(events if self._config.mqtt.host else []))

    def _withdraw(self) -> None:
        with suppress(OutputError):
            if self._connection and self._config.mqtt.home_assistant:
                self._connection.publish(discovery_topic(self._config), "", retain=True)

    def _configure(self, config: Config) -> None:
        old = self._config
        if config.mqtt != old.mqtt:
            same_broker = (config.mqtt.host, config.mqtt.port) == (old.mqtt.host, old.mqtt.port)
            moved = discovery_topic(config) != discovery_topic(old) or not config.mqtt.home_assistant
            if same_broker and moved:
                self._withdraw()
            self._disconnect()
            self._outbox.size = config.mqtt.outbox_size
            self._retry_at, self._refusals = 0.0, RefusedTopics(self._clock)
            self._fault(None)
        self._config = config

    def _accept(self, alert: Alert, number: int) -> None:
        try:
            self._queue(alert)
        finally:
            self._accepted = number

    def _queue(self, alert: Alert) -> None:
        event = alert.event
        if event.event_type != "pre_fight":
            self._state["fight"] = "ON" if event.event_type == "fight_start" else "OFF"
        elif self._connection is None:
            return  # a warning is worthless later, and must not push fights out of the outbox
        if self._config.mqtt.host:
            self._outbox.add(alert)

    def _tick(self) -> float:
        if not self._config.mqtt.host or not self._may_try():
            return min(1.0, self._retry_at - self._clock.monotonic()) if self._config.mqtt.host else 60.0
        try:
            connection = self._connection or self._connect()
            connection.check()
            if self._outbox.is_ready and not self._is_refused:
                self._deliver_oldest(connection)
            # A fight that is going on does not wait for a long backlog.
            if not self._outbox or self._is_refused or self._state["fight"] == "ON":
                self._publish_state(connection)
            self._fault(self._refusals.message)
        except OutputError as error:
            self._fault(" ".join(filter(None, (self._refusals.message, str(error)))))
            self._drop_connection()
            self._retry_at = self._clock.monotonic() + self._retry_s
            self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S)
        if not self._outbox or self._is_refused:
            return 0.5
        return 0.0 if self._outbox.is_ready else _HOLDING_S

    @property
    def _is_refused(self) -> bool:
        """Whether the broker refuses the event topic. Events then wait, and the other topics go on."""
        return self._refusals.is_blocked(f"{base_topic(self._config)}/event")

    def _may_try(self) -> bool:
        # A failing attempt can take seconds, so queued jobs go first.
        return self.connected or (self._clock.monotonic() >= self._retry_at and not self._jobs)

    def _connect(self) -> Connection:
        config, base = self._config, base_topic(self._config)
        # Always the same id, so that the broker ends a dead session now and not after we are back online.
        client_id = f"fightcam-{config.name}-{device_id()}"
        connection = Connection(config.mqtt, client_id, f"{base}/available", self._on_message, self._refusals)
        self._connection = connection
        topics = [f"{base}/{command}/set" for command in config.mqtt.commands]
        if config.mqtt.home_assistant:
            topics.append(f"{config.mqtt.discovery_prefix}/status")
        connection.subscribe(topics)
        self._announce(connection)
        self._retry_s = _FIRST_RETRY_S
        return connection

    def _announce(self, connection: Connection) -> None:
        self._published.clear()
        self._publish_state(connection)

    def _deliver_oldest(self, connection: Connection) -> None:
        waiting = self._outbox.oldest
        event = self._marked(waiting)
        if event.event_type == "fight_start" and not event.delayed:
            self._retain(connection, "fight", "ON")
        topic = f"{base_topic(self._config)}/event"
        if not connection.publish(topic, event.model_dump_json()):
            return
        if event.event_type == "fight_start":
            self._publish_last_fight(connection, waiting)
            self._last_fight, self._last_fight_at = waiting, self._clock.monotonic()
        self._outbox.pop_delivered()
        if event.event_type != "pre_fight":
            self._journal.delivered(waiting.alert.event)
        if event.event_type == "fight_end" and not event.delayed:
            self._retain(connection, "fight", "OFF")

    def _marked(self, waiting: PendingEvent) -> Event:
        delayed = self._outbox.age_s(waiting) > self._config.mqtt.delayed_after_s
        return waiting.alert.event.model_copy(update={"delayed": delayed})

    def _publish_last_fight(self, connection: Connection, fight: PendingEvent) -> None:
        """Publishes what a Home Assistant notification needs, late or not: the picture, then the event."""
        base, jpeg = base_topic(self._config), self._picture_of(fight)
        try:
            has_snapshot = jpeg is not None and connection.publish(f"{base}/snapshot", jpeg)
        except OutputError:
            fight.picture_failures += 1
            raise
        fields = self._marked(fight).model_dump(mode="json") | {"has_snapshot": has_snapshot}
        connection.publish(f"{base}/last_fight", json.dumps(fields))

    def _picture_of(self, fight: PendingEvent) -> bytes | None:
        if not self._config.mqtt.send_snapshots or fight.picture_failures >= _PICTURE_TRIES:
            return None
        event_id, device = fight.alert.event.id, self._device.config
        if fight.alert.event.camera == self._config.name and (
            jpeg := self._journal.pictures.get(event_id, self._config)
        ):
            return jpeg
        with suppress(OSError, FightcamError):  # only a late one may wait for the disk
            if self._marked(fight).delayed and (stored := EventStore.of(device).get(event_id)):
                return EventMedia(stored, device).snapshot()
        return None

    def _publish_state(self, connection: Connection) -> None:
        config = self._config
        if config.mqtt.home_assistant and (topic := discovery_topic(config)) not in self._published:
            message = json.dumps(discovery_message(config))
            if connection.publish(topic, message, retain=True):
                self._published[topic] = message
        for name, payload in self._state.items():
            self._retain(connection, name, payload)
        self._retain(connection, "available", "online")  # last, as it would make a stale ON count

    def _retain(self, connection: Connection, name: str, payload: str) -> None:
        topic = f"{base_topic(self._config)}/{name}"
        if self._published.get(topic) != payload and connection.publish(topic, payload, retain=True):
            self._published[topic] = payload

    def _on_message(self, message: MQTTMessage) -> None:
        """Queues a message from the broker. It runs on paho's thread."""
        if 0 < len(message.payload) <= _MAX_COMMAND_BYTES:
            self.submit_if_room(lambda: self._handle_message(message), _MAX_WAITING_MESSAGES)
        elif message.payload:
            log.warning("mqtt: ignored a command of over %d bytes", _MAX_COMMAND_BYTES)

    def _handle_message(self, message: MQTTMessage) -> None:
        topic, text = message.topic, message.payload.decode(errors="replace").strip()
        if not topic.endswith("/set"):
            if text == "offline":
                self._home_assistant_left_at = self._clock.monotonic()
            elif text == "online" and not message.retain and self._connection:
                with suppress(OutputError):  # the next tick finds out
                    self._greet_home_assistant(self._connection)
        elif message.retain:
            log.warning("mqtt: ignored a retained command on %s; clear it at the broker", topic)
        elif (command := topic.split("/")[-2]) in self._config.mqtt.commands:
            self._on_command(command, text)

    def _greet_home_assistant(self, connection: Connection) -> None:
        self._announce(connection)
        away_since = min(self._home_assistant_left_at, self._clock.monotonic() - _REJOINING_S)
        if self._last_fight and self._last_fight_at >= away_since:
            self._publish_last_fight(connection, self._last_fight)
        self._home_assistant_left_at = math.inf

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
            while self._connection is not None and self._outbox and not self._is_refused:
                self._outbox.oldest.alert.wait_until_stored(self._clock.monotonic())
                self._deliver_oldest(self._connection)
        if self._removed:
            self._withdraw()
        self._disconnect()
