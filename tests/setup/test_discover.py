"""Finding a camera and writing it into the YAML file. Multicast stays in a namespace of the test's own."""

import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from fightcam.config.adding import NewCamera, add_camera
from fightcam.config.loader import load_config
from fightcam.config.reference import example_text
from fightcam.errors import FightcamError, LoginRefused
from fightcam.sources.discovery import discover
from fightcam.sources.offers import Offer, choose
from fightcam.sources.onvif_camera import onvif_views
from fightcam.web.server import PageServer
from support.browsing import logged_in, press
from support.camera import Camera, Scene
from support.command import fightcam, json_lines
from support.onvif_device import SECRET, USER, onvif_device
from support.page import PASSWORD, listening
from support.rtsp import RtspCamera
from support.waiting import free_port, wait_for

_REAL_CAMERA = """
import sys, numpy as np, ipycam
sizes = dict(main_width=640, main_height=480, main_fps=10, sub_width=320, sub_height=240, sub_fps=10)
login = dict(username="viewer", password="secret")
camera = ipycam.IPCamera(ipycam.CameraConfig(name="Yard", local_ip=sys.argv[1], **login, **sizes))
camera.start()
while True:
    camera.stream(np.full((480, 640, 3), (30, 60, 200), np.uint8))
"""


def test_a_real_onvif_camera_is_found_shown_and_added(own_network, tmp_path):
    package = Path(__file__).parents[2] / ".venv/onvif-camera"
    if not package.exists():
        pytest.skip("make test installs the ONVIF camera")
    config, env = tmp_path / "f.yaml", os.environ | {"PYTHONPATH": str(package)}
    config.write_text("# Mine\nstorage: {path: store}\n")
    with subprocess.Popen([sys.executable, "-c", _REAL_CAMERA, own_network], env=env, cwd=tmp_path) as server:
        try:
            wait_for(lambda: listening(8554))
            ((found,),) = json_lines(fightcam("discover", "--seconds=2", "--json"))
            assert found["host"] == f"{own_network}:8080" and "Yard" in found["name"]
            arguments = "discover", found["host"], "--username=viewer", "--config", config, "--add=yard"
            assert "refused the login" in fightcam(*arguments, "--password=wrong", status=1).stderr
            assert (
                "320x240" in fightcam(*arguments, "--password=secret", "--picture", tmp_path / "a.jpg").stdout
            )
        finally:
            server.kill()
    assert cv2.imread(tmp_path / "a.jpg")[60, 160].tolist() == pytest.approx([30, 60, 200], abs=12)
    (camera,) = load_config(config).cameras.values()
    streams = camera.camera.source, camera.camera.main_stream
    assert streams == tuple(f"rtsp://{own_network}:8554/video_{size}" for size in ("sub", "main"))
    assert config.read_text().startswith("# Mine\n")


def test_answers_are_read_with_care(own_network):
    def match(scopes, places):
        fields = f"<Scopes>{scopes}</Scopes><XAddrs>{places}</XAddrs>"
        return f"<E xmlns='e'><ProbeMatch>{fields}</ProbeMatch></E>".encode()

    def answer(channel):
        _, asker = channel.recvfrom(9999)
        name = "onvif://www.onvif.org/name/Back%20door%1B onvif://www.onvif.org/hardware/C200"
        for one in (
            b"\xff<",
            match("", "http://printer/"),
            match(name, "http://x:y/"),
            match(name, "http://0.0.0.0:2020/o"),
        ):
            channel.sendto(one, asker)

    with socket.socket(type=socket.SOCK_DGRAM) as channel:
        channel.bind(("", 3702))
        group = socket.inet_aton("239.255.255.250") + socket.inet_aton(own_network)
        channel.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
        threading.Thread(target=answer, args=[channel], daemon=True).start()
        assert discover(2) == [(f"{own_network}:2020", "Back door C200")]
    subprocess.run(["ip", "link", "delete", "own"], check=True)
    assert "no network" in fightcam("discover", status=1).stderr


@pytest.mark.parametrize("login", ["hashed", "plain", "http"])
def test_each_kind_of_login_works_whatever_the_cameras_clock_and_address(login):
    with onvif_device(554, login) as device:
        address = "rtsp://127.0.0.1:554/{}".format
        assert onvif_views(device.host, USER, SECRET) == [
            (address("sub"), address("main")),
            (address("only"), None),
        ]
        device.refusals = 0
        with pytest.raises(LoginRefused):
            onvif_views(device.host, USER, "wrong")
        assert device.refusals <= 2  # five lock an address out


def test_the_smallest_stream_that_is_good_enough_is_watched():
    main, slow, jpeg = (
        Offer("main", 1920, 1080, 25),
        Offer("slow", 640, 360, 5),
        Offer("jpeg", 352, 288, 15, True),
    )
    assert choose([main, slow, jpeg]) == ("main", None)
    assert choose([main, Offer("unknown"), Offer("good", 704, 576, 12), Offer("tiny", 320, 180, 25)]) == (
        "good",
        "main",
    )
    assert choose([slow, Offer("tiny", 320, 180, 25)]) == ("tiny", "slow")


_FILES = [
    example_text(),
    "# My door\r\nname: door\r\ncamera:\r\n  source: rtsp://door/2  # its substream\r\n"
    "  main_stream: rtsp://door/1\r\n"
    "  username: admin\r\n  password: 'old'\r\n  rotation: 90\r\n"
    "detection:\r\n  zones: {a: [[0, 0], [1, 0], [1, 1]]}\r\n"
    "privacy:\r\n  masks: [[[0, 0], [1, 0], [1, 1]]]\r\n",
    "cameras:\n  door:  # first\n    camera: {source: picamera}\n# the end\nevidence: {enabled: true}",
    '{"camera": {"source": "demo"}}',
]


@given(
    st.sampled_from(_FILES),
    st.text(max_size=12).filter(str.isprintable),
    st.sampled_from(["yard", "123", "null", "-"]),
)
def test_adding_keeps_every_comment_and_camera_and_any_password(tmp_path_factory, text, password, name):
    path = tmp_path_factory.mktemp("adding") / "f.yaml"
    path.write_bytes(text.encode())
    before = load_config(path).all_cameras
    add_camera(path, NewCamera(name=name, source="rtsp://yard/2?a=1&b=#", password=password), lambda: True)
    *kept, added = load_config(path).cameras.values()
    assert kept == list(before.values())
    assert (added.camera.password.get_secret_value() if added.camera.password else "") == password
    assert (added.name, added.camera.source) == (name, "rtsp://yard/2?a=1&b=#")
    assert not (
        added.camera.main_stream or added.camera.rotation or added.detection.zones or added.privacy.masks
    )
    lines = iter(path.read_bytes().decode().splitlines(keepends=True))
    assert text.startswith("{") or all(
        any(new.startswith(old) for new in lines) for old in text.splitlines(keepends=True)
    )


def test_a_pi_camera_that_is_not_there_is_not_listed_and_a_name_is_not_taken_twice(tmp_path):
    (path := tmp_path / "f.yaml").write_text(example_text())
    add_camera(path, NewCamera(name="back-door", source="rtsp://a/"), lambda: False)
    saved = path.read_text()
    assert list(load_config(path).cameras) == ["back-door"]
    with pytest.raises(FightcamError, match="already"):
        add_camera(path, NewCamera(name="Back_door", source="rtsp://b/"), lambda: False)
    assert path.read_text() == saved


def test_the_page_logs_in_shows_a_picture_and_adds_a_camera_that_then_runs(browser, tmp_path, check_layout):
    web = {"host": "127.0.0.1", "port": free_port(), "password": PASSWORD}
    with (
        RtspCamera(Scene().draw, f"{USER}:{SECRET}") as stream,
        onvif_device(stream.server_address[1]) as device,
        Camera(tmp_path, camera={"source": "demo"}, web=web) as camera,
    ):
        (server := PageServer(camera.service)).update()
        with logged_in(browser, "phone", f"http://127.0.0.1:{web['port']}/") as page:
            page.get_by_role("link", name="Site").click()
            page.get_by_label("Host, or").fill(device.host)
            page.get_by_label("Its user").fill(USER)
            for password, words in (("wrong", "refused the login"), (SECRET, "320x240")):
                page.get_by_label("Its password").fill(password)
                press(page, "Show its picture")
                expect(page.locator("#add-state")).to_contain_text(words)
            expect(page.locator("#found-picture")).to_be_visible()
            for name, words in (("the yard", "must be 1 to 64 letters"), ("yard", "yard is added")):
                page.get_by_label("A name for it").fill(name)
                check_layout(page, "add-camera")
                press(page, "Add camera")
                expect(page.locator("#add-state")).to_contain_text(words)
            expect(page.locator("#audit li").first).to_contain_text(
                "owner at 127.0.0.1 added the camera yard"
            )
            wait_for(lambda: camera.service.camera("yard").status().has_picture)
            page.get_by_role("link", name="Cameras").click()
            expect(page.locator("#cameras h2")).to_have_text(["door", "yard"])
            check_layout(page, "five-tabs")
        server.close()
