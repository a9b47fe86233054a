"""Real receivers of notifications, on loopback: HTTP, SMTP and ntfy."""

import email
import email.policy
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from support.page import listening
from support.waiting import free_port, wait_for

TOKEN = "s3cret-token"


class Http(ThreadingHTTPServer):
    """Answers with `status`, once `may_answer` is set. `taken` has the bodies that it accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status = lambda body: 200
        self.taken, self.seen, self.tries, self.headers = [], [], 0, {}
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.url = f"http://127.0.0.1:{self.server_port}/{TOKEN}"
        self.apprise = self.url.replace("http", "json")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def ntfy(self, topics):
        return f"ntfy://127.0.0.1:{self.server_port}/{topics}?mode=private"

    def field(self, name):
        return [body[name] for body in self.taken]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        if "json" in self.headers.get("Content-Type", ""):
            body = json.loads(body)
        self.server.seen.append(
            SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        )
        self.server.may_answer.wait()
        status = self.server.status(body)
        self.server.taken += [body] * (status == 200)
        self.server.tries += 1
        with suppress(OSError):  # the sender has stopped waiting
            self.send_response(status)
            for name, value in {"Content-Length": "0", **self.server.headers}.items():
                self.send_header(name, value)
            self.end_headers()

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


@contextmanager
def smtp():
    """Gives its Apprise address, and the list of mails."""
    mails, port = [], free_port()

    async def keep(_server, _session, envelope):
        mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    server = Controller(SimpleNamespace(handle_DATA=keep), "127.0.0.1", port, server_hostname="localhost")
    server.start()
    try:
        yield f"mailto://127.0.0.1:{port}?from=camera@example.org&to=owner@example.org&mode=insecure", mails
    finally:
        server.stop()


@contextmanager
def ntfy(folder):
    """Gives its host and port."""
    program = shutil.which("ntfy", path=f"{os.environ['PATH']}:{sys.prefix}/ntfy/bin")
    port, settings = free_port(), folder / "ntfy.yml"
    server = {"listen-http": f"127.0.0.1:{port}", "base-url": f"http://127.0.0.1:{port}"}
    settings.write_text(json.dumps(server | {"attachment-cache-dir": str(folder / "attachments")}))
    command = [program or pytest.skip("ntfy is not installed"), "serve", "--config", settings]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: listening(port))
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()
