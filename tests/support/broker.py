"""A real Mosquitto on loopback, and a subscriber that remembers what it hears."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import uuid
from typing import NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.waiting import free_port, wait_for


class Broker:
    """With `persistent`, sessions and retained messages outlast `stop`."""

    def __init__(
        self, folder, *, login=None, certificate=None, key=None, persistent=False, acl=None, extra=()
    ):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self._config = folder / "mosquitto.conf"
        self._process = None
        lines = [
            f"user {getpass.getuser()}",
            "log_dest none",
            "set_tcp_nodelay true",
            "max_queued_messages 0",
        ]
        if persistent:
            lines += ["persistence true", f"persistence_location {folder}/"]
        lines += [f"listener {self.port} 127.0.0.1", f"allow_anonymous {'false' if login else 'true'}"]
        if login:
            subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", *login], check=True)
            lines.append(f"password_file {folder / 'users'}")
        if acl is not None:
            (folder / "acl").write_text(acl)
            lines.append(f"acl_file {folder / 'acl'}")
        lines += extra
        if certificate:
            lines += [f"certfile {certificate}", f"keyfile {key}"]
        self._config.write_text("\n".join(lines) + "\n")

    @property
    def settings(self):
        """The `mqtt` section that reaches it."""
        return {"host": "127.0.0.1", "port": self.port}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "install mosquitto"
        self._process = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(self._listening)

    def signal(self, number):
        self._process.send_signal(number)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._process = None

    def _listening(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Message(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    qos: int


class Subscriber:
    """Hears every topic. Its session is kept, so it misses nothing while it reconnects."""

    def __init__(self, broker, *, login=None, ca_file=None):
        self.messages = []
        self._subscribed = threading.Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=False)
        client.reconnect_delay_set(0.05, 0.1)
        client.on_connect = lambda _client, _data, flags, *_: (
            flags.session_present or client.subscribe("#", 1)
        )
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = lambda _client, _data, m: self.messages.append(
            Message(m.topic, m.payload, m.retain, m.qos)
        )
        if login:
            client.username_pw_set(*login)
        if ca_file:
            client.tls_set(str(ca_file))
        client.connect("127.0.0.1", broker.port)
        client.loop_start()
        wait_for(self._subscribed.is_set)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def catch_up(self):
        """Returns once everything that the broker had before the call has arrived."""
        mark = uuid.uuid4().hex
        wait_for(self._client.is_connected)
        self.publish("mark", mark)
        wait_for(lambda: mark in self.texts("mark"))

    def texts(self, ending):
        """Payloads of the topics that end so."""
        return [m.payload.decode() for m in self.messages if f"/{m.topic}".endswith(f"/{ending}")]

    def last(self, ending):
        return next(reversed(self.texts(ending)), None)

    def events(self):
        return [json.loads(text) for text in self.texts("event")]

    def health(self):
        return json.loads(self.last("health") or '{"status": null, "problems": []}')
