"""One connection to an MQTT broker.

It is never reopened. After a reconnection paho would resend what was in flight, word for word, and an event
that is an hour old would arrive without its `delayed` mark.
"""

import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from fightcam.clock import Clock
from fightcam.config.sections.mqtt import MqttConfig
from fightcam.errors import OutputError

_KEEPALIVE_S = 10
_ANSWER_S = 5.0
_REFUSED_S = 60.0
_MAX_PACKET_BYTES = 4096  # the broker then keeps larger ones to itself; they would hold up every answer


class RefusedTopics:
    """Topics that the broker refuses. Some brokers then hang up, so this outlasts a connection."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._refused: dict[str, tuple[str, float]] = {}

    def note(self, topic: str, reason_code: ReasonCode) -> None:
        if reason_code.is_failure:
            self._refused[topic] = (str(reason_code), self._clock.monotonic() + _REFUSED_S)
        else:
            self._refused.pop(topic, None)

    def is_blocked(self, topic: str) -> bool:
        """Whether a topic was refused too recently to try it again."""
        return self._clock.monotonic() < self._refused.get(topic, ("", 0.0))[1]

    @property
    def message(self) -> str | None:
        if not (refused := dict(self._refused)):
            return None
        topics, reasons = ", ".join(sorted(refused)), ", ".join(sorted({why for why, _ in refused.values()}))
        return f"The broker refuses {topics}: {reasons}. Check what its ACL allows this user."


class Connection:
    """A connection that is opened on creation. Every failure is an OutputError that says what to do."""

    def __init__(
        self,
        config: MqttConfig,
        client_id: str = "",
        will_topic: str | None = None,
        on_message: Callable[[MQTTMessage], None] = lambda message: None,
        refusals: RefusedTopics | None = None,
    ) -> None:
        self._name = f"The broker at {config.host}:{config.effective_port}"
        self._will_topic = will_topic
        self._refusals = refusals or RefusedTopics(Clock())
        self._receipts: dict[int, ReasonCode] = {}
        for protocol in (MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311):
            self._answered, self._lost = threading.Event(), threading.Event()
            self._connect_code: ReasonCode | None = None
            self._disconnect_code: ReasonCode | None = None
            self._client = Client(
                CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False
            )
            self._client.on_message = lambda _client, _data, message: on_message(message)
            self._open(config)
            answered = self._answered.wait(_ANSWER_S)
            if self._connect_code is not None and not self._connect_code.is_failure:
                return
            self.close()
            if not answered or self._connect_code not in (None, "Unsupported protocol version"):
                break
        if self._connect_code is None:
            raise OutputError(f"{self._name} does not answer. Check mqtt.port and mqtt.tls.")
        advice = "Check mqtt.username, the password and the broker's ACL."
        raise OutputError(f"{self._name} refused: {self._connect_code}. {advice}")

    def check(self) -> None:
        if self._lost.is_set():
            raise OutputError(self._gone)

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> bool:
        """Returns once the broker has answered: False if it refused the topic."""
        if self._refusals.is_blocked(topic):
            return False
        self.check()
        receipt = self._client.publish(topic, payload, qos=1, retain=retain)
        with suppress(RuntimeError):  # how paho says that the connection has gone
            receipt.wait_for_publish(_ANSWER_S)
            if receipt.is_published():
                self._refusals.note(topic, reason_code := self._receipts.pop(receipt.mid))
                return not reason_code.is_failure
        if self._lost.is_set():
            raise OutputError(f"{self._gone} If it is still running, check that its ACL allows {topic}.")
        raise OutputError(f"{self._name} has stopped answering.")

    def subscribe(self, topics: list[str]) -> None:
        def answered(
            _client: Client, _data: Any, _mid: int, reason_codes: list[ReasonCode], _more: Any
        ) -> None:
            for topic, reason_code in zip(topics, reason_codes, strict=False):
                self._refusals.note(topic, reason_code)

        if topics:
            self._client.on_subscribe = answered
            self._client.subscribe([(topic, 1) for topic in topics])

    def close(self) -> None:
        if self._will_topic and self._client.is_connected():  # a clean goodbye cancels the will
            self._client.publish(self._will_topic, "offline", qos=1, retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    @property
    def _gone(self) -> str:
        if self._disconnect_code is not None:
            return f"{self._name} closed the connection: {self._disconnect_code}."
        return f"{self._name} has gone."

    def _open(self, config: MqttConfig) -> None:
        assert config.host is not None
        client, limits = self._client, None
        client.connect_timeout = _ANSWER_S
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_publish = lambda _client, _data, mid, reason_code, _more: self._receipts.update(
            {mid: reason_code}
        )
        client.on_socket_open = _send_without_delay
        if config.username or config.password:
            password = config.password.get_secret_value() if config.password else None
            client.username_pw_set(config.username or "", password)
        if self._will_topic:
            client.will_set(self._will_topic, "offline", qos=1, retain=True)
        if config.tls:
            client.tls_set_context(_tls_context(config))
        if client.protocol is MQTTProtocolVersion.MQTTv5:
            limits = Properties(PacketTypes.CONNECT)
            limits.MaximumPacketSize = _MAX_PACKET_BYTES
        try:
            client.connect(config.host, config.effective_port, _KEEPALIVE_S, properties=limits)
        except ssl.SSLCertVerificationError as error:
            advice = "Check mqtt.host, mqtt.ca_file and the clock."
            raise OutputError(f"{self._name} is not trusted: {error.verify_message}. {advice}") from error
        except OSError as error:
            raise OutputError(f"{self._name} cannot be reached: {error.strerror or error}.") from error
        client.loop_start()

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason_code: ReasonCode, _more: Any
    ) -> None:
        self._connect_code = reason_code
        self._answered.set()

    def _on_disconnect(self, _client: Client, _data: Any, flags: Any, reason: ReasonCode, _more: Any) -> None:
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self._disconnect_code = reason
        self._lost.set()
        self._answered.set()


def _send_without_delay(_client: Client, _data: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls_context(config: MqttConfig) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
    except OSError as error:
        raise OutputError(
            f"mqtt.ca_file: {config.ca_file} is missing, or is not a PEM certificate."
        ) from error
    # Python 3.13 would refuse the home-made authorities of most Mosquitto guides for lacking key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
