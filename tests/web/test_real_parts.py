"""The set-ups that docs/web.md gives, with Debian's Prometheus, Caddy and Firefox; and a real schedule."""

import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from fightcam import clock
from support.browsing import logged_in, press
from support.firefox import Firefox
from support.page import PASSWORD, listening
from support.waiting import free_port, wait_for

ROOT = Path(__file__).parents[2]


def documented(starts_with):
    return re.search(rf"```\w+\n({starts_with}.*?)```", (ROOT / "docs/web.md").read_text(), re.DOTALL)[1]


@contextmanager
def running(name, *arguments, port, home):
    program = shutil.which(name, path=ROOT / ".venv/servers/usr/bin") or shutil.which(name)
    if program is None:
        pytest.skip(f"{name} is not installed")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [program, *arguments], cwd=home, env={"HOME": home, "PATH": "/usr/bin:/bin"}, **quiet
    ) as process:
        try:
            wait_for(lambda: listening(port), 90)
            yield
        finally:
            process.kill()


def test_prometheus_scrapes_with_the_pages_password(camera, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    config = documented("scrape_configs").replace("/etc/prometheus/fightcam-password", "password")
    camera.edit("web:", f"web:\n  tls_port: {(tls_port := free_port())}")
    wait_for(lambda: listening(tls_port) and (tmp_path / "store/tls.pem").exists())
    subprocess.run(
        ["openssl", "x509", "-in", "store/tls.pem", "-out", "camera.crt"], cwd=tmp_path, check=True
    )
    config = config.replace("/etc/prometheus/", "").replace("front-door.local:8443", f"127.0.0.1:{tls_port}")
    (tmp_path / "prometheus.yml").write_text(f"global: {{scrape_interval: 1s}}\n{config}")
    port, session = free_port(), requests.Session()
    session.trust_env = False

    def threshold():
        with suppress(requests.RequestException):
            return session.get(f"http://127.0.0.1:{port}/api/v1/query?query=fightcam_threshold").json()[
                "data"
            ]["result"]

    arguments = (
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address=127.0.0.1:{port}",
    )
    with running("prometheus", *arguments, port=port, home=tmp_path):
        assert wait_for(threshold)[0]["value"][1] == "0.7"


def test_the_page_works_behind_caddy(browser, camera, tmp_path):
    port, event = free_port(), camera.fight()
    own = f"{{\nadmin off\nskip_install_trust\nauto_https disable_redirects\nhttps_port {port}\n}}\n"
    site = (
        documented("front-door.local")
        .replace("8080", str(camera.port))
        .replace("tls ", "bind 127.0.0.1\ntls ")
    )
    (tmp_path / "Caddyfile").write_text(own + site.replace("front-door.local", "front-door.localhost"))
    url = f"https://front-door.localhost:{port}/"
    with running("caddy", "run", port=port, home=tmp_path):
        wait_for(lambda: list(tmp_path.rglob("front-door.localhost.crt")))
        with logged_in(browser, "phone", url, ignore_https_errors=True) as page:
            expect(page.locator("#live-view .no-picture")).to_be_hidden()
            press(page, "Disarm")
            expect(page.locator("#status")).to_have_text("Disarmed")
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
            page.goto(f"{url}#event/{event.id}")
            wait_for(lambda: page.locator("video").evaluate("video => video.duration > 3"))


def test_firefox_plays_and_seeks(camera, tmp_path):
    port, event = free_port(), camera.fight()
    (tmp_path / "profile").mkdir()
    # The proxy is a closed local port, which keeps Firefox from calling its maker.
    settings = {"marionette.port": port, "media.autoplay.default": 0, "network.proxy.type": 1}
    for scheme in ("http", "ssl"):
        settings |= {f"network.proxy.{scheme}": '"127.0.0.1"', f"network.proxy.{scheme}_port": free_port()}
    (tmp_path / "profile/user.js").write_text(
        "".join(f'user_pref("{key}", {one});\n' for key, one in settings.items())
    )
    with running(
        "firefox-esr",
        "--headless",
        "--marionette",
        "--profile",
        tmp_path / "profile",
        port=port,
        home=tmp_path,
    ):
        firefox = Firefox(port)
        firefox.send("Navigate", url=f"{camera.url}#event/{event.id}")
        (field,) = firefox.find("#password").values()
        firefox.send("ElementSendKeys", id=field, text=f"{PASSWORD}\ue007")  # and Enter
        video = firefox.find("#event video")

        def ask(script):
            return firefox.send(
                "ExecuteScript", script=f"const [video] = arguments; return {script}", args=[video]
            )

        ask("void video.play()")
        wait_for(lambda: ask("video.currentTime > 0.2 && video.videoWidth == 320"))
        ask("video.pause(), video.currentTime = 3")
        wait_for(lambda: ask("!video.seeking && video.readyState >= 2 && video.currentTime == 3"))
        wait_for(lambda: ask("video.textTracks[0].activeCues[0]?.text.startsWith('door')"))


def test_a_schedule_takes_over_once_the_clock_is_synchronised(page, camera, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_TIMESYNCD_FLAG", tmp_path / "synchronized")
    monkeypatch.setattr(clock, "_TIME_ERROR", 0)  # whatever this computer's kernel says
    camera.edit("storage:", "arming: {timezone: UTC, schedule: [{start: '22:00', end: '23:00'}]}\nstorage:")
    shift = [datetime(2027, 3, 5, 21, tzinfo=UTC) - datetime.now(UTC)]
    monkeypatch.setattr(clock.Clock, "now", lambda _: datetime.now(UTC) + shift[0])
    expect(page.locator("#faults")).to_contain_text("The clock is not synchronised")
    press(page, "Disarm")
    expect(page.locator("#status")).to_have_text("Disarmed")
    expect(page.locator("main")).not_to_contain_text("stays armed")

    (tmp_path / "synchronized").touch()
    expect(page.locator("#faults")).not_to_contain_text("clock")
    for time, words in (
        ((21, 59, 58), "Armed by the schedule."),
        ((22, 59, 58), "Disarmed by the schedule."),
    ):
        shift[0] = datetime(2027, 3, 5, *time, tzinfo=UTC) - datetime.now(UTC)
        expect(page.locator("#arming")).to_have_text(words)
        camera.play(*[0.9] * 10, *[0.1] * 30)
    assert camera.service.camera().status().events["fight_start"] == 1
