"""TLS by default, and weak passwords. Callers from afar use the address of a namespace of the test's own."""

import socket
import ssl
import subprocess
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect

from fightcam.config.sections.web import is_weak
from fightcam.web.server import PageServer
from support.browsing import logged_in
from support.camera import Camera
from support.command import fightcam
from support.page import PASSWORD, PageCamera, listening
from support.waiting import free_port, wait_for


@contextmanager
def serving(folder, **web):
    with Camera(folder, web={"password": PASSWORD} | web) as camera, requests.Session() as caller:
        caller.trust_env, caller.auth = False, ("", PASSWORD.encode())
        (page := PageServer(camera.service)).update()
        try:
            yield camera, caller, page
        finally:
            page.close()


def status_says(folder, words):
    return wait_for(lambda: (folder / "status.txt").exists() and words in (folder / "status.txt").read_text())


def shown_fingerprint(host):
    pem, show = (
        ssl.get_server_certificate((host, 8443)),
        ["openssl", "x509", "-noout", "-fingerprint", "-sha256"],
    )
    return subprocess.check_output(show, input=pem, text=True).strip().partition("=")[2]


def test_by_default_callers_from_afar_get_only_tls_with_the_certificate_that_status_names(
    own_network, tmp_path
):
    with (
        serving(tmp_path) as (_, caller, _),
        socket.create_connection((own_network, 8443)),
    ):  # a silent caller
        for method in ("GET", "POST"):
            answer = caller.request(
                method, f"http://{own_network}:8080/metrics?a=%20b", allow_redirects=False
            )
            assert (answer.status_code, answer.headers["Location"]) == (
                307,
                f"https://{own_network}:8443/metrics?a=%20b",
            )
        assert caller.get("http://127.0.0.1:8080/metrics", allow_redirects=False).status_code == 200
        stored = tmp_path / "store/tls.pem"
        wait_for(stored.exists)
        caller.verify = str(stored)
        assert "fightcam_armed" in caller.get(f"https://{own_network}:8443/metrics", timeout=5).text
        login = caller.post(
            f"https://{own_network}:8443/login", {"password": PASSWORD}, allow_redirects=False
        )
        assert "Secure" in login.headers["Set-Cookie"] and stored.stat().st_mode & 0o077 == 0
        with pytest.raises(requests.ConnectionError):
            caller.get(f"http://{own_network}:8443/metrics")
        first = shown_fingerprint(own_network)
        assert status_says(tmp_path, first) and status_says(tmp_path, f"https://{own_network}:8443/")
    with serving(tmp_path):
        assert shown_fingerprint(own_network) == first
    with serving(tmp_path / "another device"):
        assert shown_fingerprint(own_network) != first


def test_one_key_turns_it_off_and_a_taken_port_does_not(own_network, tmp_path):
    with serving(tmp_path, tls=False) as (_, caller, _):
        assert caller.get(f"http://{own_network}:8080/metrics").ok and not listening(8443)
    (tmp_path / "store/tls.pem").write_text("damaged")
    taken = socket.create_server(("", 8443))
    with serving(tmp_path) as (camera, caller, page), taken:
        assert "web.tls_port" in camera.problems["web_page"]
        assert caller.get(f"http://{own_network}:8080/metrics").status_code == 503
        taken.close()
        page.update()
        assert "web_page" not in camera.problems and shown_fingerprint(own_network)


def test_a_browser_uses_the_page_over_tls(browser, camera):
    camera.edit("web:", f"web:\n  tls_port: {(port := free_port())}")
    wait_for(lambda: listening(port))
    event = camera.fight()
    with logged_in(browser, "phone", f"https://127.0.0.1:{port}/", ignore_https_errors=True) as page:
        expect(page.locator("#live-view .no-picture")).to_be_hidden()
        page.goto(f"{page.url}#event/{event.id}")
        expect(page.locator("video")).to_have_js_property("readyState", 4)


def test_which_passwords_are_weak():
    assert all(
        map(is_weak, ["a", "hunter2", "aaaaaaaaaaaa", "12345678", "Password1!", "qwertyuiop", "fightcam2027"])
    )
    assert not any(map(is_weak, [PASSWORD, "a new, long password", "k7mq-2xvd", "73920581"]))


def test_a_weak_password_cannot_be_set_anew(camera):
    for old, new in ((PASSWORD, "a"), ("password: a", f"password: {PASSWORD}\n  staff_password: 12345678")):
        camera.edit(old, new)
        key = "web.staff_password" if "staff" in new else "web.password"
        wait_for(lambda key=key: f"{key}: is too easy" in camera.service.health.problems.get("config", ""))
        assert f"{key}: is too easy" in fightcam("check-config", camera.path, status=1).stderr
        assert not camera.accepts(new.split()[-1]) and not camera.service.config.web.weak_passwords


def test_one_that_is_in_use_goes_on_working_and_is_reported(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("support.page.PASSWORD", "a")
    monkeypatch.setattr("support.browsing.PASSWORD", "a")
    with PageCamera(tmp_path).running() as camera, logged_in(browser, "phone", camera.url) as page:
        expect(page.locator("#weak-password")).to_contain_text("web.password is too easy to guess")
        camera.edit("threshold: 0.7", "threshold: 0.75")
        wait_for(lambda: camera.service.camera().threshold == 0.75)
        assert status_says(tmp_path, "WARNING: web.password")
    camera.edit("name: door", "name: door\ncamera: {source: demo}")
    assert "warn web      web.password is too easy" in fightcam("doctor", "--config", camera.path).stdout
