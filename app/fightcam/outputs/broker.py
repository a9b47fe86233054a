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
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from fightcam.config.schema import MqttConfig
from fightcam.outputs.worker import OutputError

_KEEPALIVE_S = 10
_ANSWER_S = 5.0


class Connection:
    """Connects at once. Every failure is an OutputError that says what to do."""

    def __init__(
        self,
        config: MqttConfig,
        client_id: str = "",
        will_topic: str | None = None,
        on_message: Callable[[MQTTMessage], None] = lambda message: None,
    ) -> None:
        assert config.host is not None
        self._name = f"The broker at {config.host}:{config.effective_port}"
        self._will_topic = will_topic
        self._answered = threading.Event()
        self._lost = threading.Event()
        self._verdict: ReasonCode | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.connect_timeout = _ANSWER_S
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_message = lambda _client, _data, message: on_message(message)
        client.on_socket_open = _send_without_delay
        if config.username or config.password:
            password = config.password.get_secret_value() if config.password else None
            client.username_pw_set(config.username or "", password)
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        if config.tls:
            client.tls_set_context(_tls_context(config))
        try:
            client.connect(config.host, config.effective_port, _KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            advice = "Check mqtt.host, mqtt.ca_file and the clock."
            raise OutputError(f"{self._name} is not trusted: {error.verify_message}. {advice}") from error
        except OSError as error:
            raise OutputError(f"{self._name} cannot be reached: {error.strerror or error}.") from error
        client.loop_start()
        self._answered.wait(_ANSWER_S)
        if self._verdict is None:
            self.close()
            raise OutputError(f"{self._name} does not answer. Check mqtt.port and mqtt.tls.")
        if self._verdict.is_failure:
            self.close()
            raise OutputError(f"{self._name} refused: {self._verdict}. Check mqtt.username and the password.")

    def check(self) -> None:
        if self._lost.is_set():
            raise OutputError(f"{self._name} has gone.")

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> None:
        """Returns once the broker has confirmed it."""
        self.check()
        receipt = self._client.publish(topic, payload, qos=1, retain=retain)
        with suppress(RuntimeError):  # how paho says that the connection has gone
            receipt.wait_for_publish(_ANSWER_S)
            if receipt.is_published():
                return
        raise OutputError(f"{self._name} has stopped answering.")

    def subscribe(self, topics: list[str]) -> None:
        self._client.subscribe([(topic, 1) for topic in topics])

    def close(self) -> None:
        if self._will_topic and self._client.is_connected():  # a clean goodbye cancels the will
            self._client.publish(self._will_topic, "offline", qos=1, retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, verdict: ReasonCode, _more: Any) -> None:
        self._verdict = verdict
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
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
