import http.client
import socket
from base64 import b64encode
from contextlib import closing, suppress

from support.page import PASSWORD, listening
from support.waiting import free_port, wait_for


def status(port, password=PASSWORD, method="GET", path="/metrics", **headers):
    headers["Authorization"] = "Basic " + b64encode(f":{password}".encode()).decode()
    with (
        closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as page,
        suppress(ConnectionError),
    ):
        page.request(method, path, headers=headers)
        return page.getresponse().status
    return None


def test_a_new_password_applies_and_none_closes_the_port(camera):
    assert status(camera.port) == 200
    camera.edit(PASSWORD, "another phrase")
    wait_for(lambda: status(camera.port) == 401)
    assert status(camera.port, "another phrase") == 200
    camera.edit("password: another phrase", "")
    wait_for(lambda: not listening(camera.port))


def test_a_port_in_use_is_a_problem_until_it_is_free(camera):
    port = free_port()
    with socket.create_server(("127.0.0.1", port)):
        camera.edit(str(camera.port), str(port))
        assert "web.port" in wait_for(lambda: camera.service.health.problems.get("web_page"))
    wait_for(lambda: "web_page" not in camera.service.health.problems)
    assert status(port) == 200
    assert not listening(camera.port)


def test_large_requests_are_refused_unread(camera):
    assert status(camera.port, method="POST", path="/login", **{"Content-Length": "1000000000"}) == 413
    assert status(camera.port, Padding="x" * 20_000) == 413


def test_a_stalled_viewer_holds_up_neither_camera_nor_page(camera):
    with socket.create_connection(("127.0.0.1", camera.port)) as stalled:
        stalled.sendall(b"GET /login HTTP/1.1\r\nHost: ")
        assert camera.fight().latest.score == 0.9
        assert status(camera.port) == 200
