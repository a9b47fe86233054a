"""JPEGs over HTTP, RTSP over TLS, and what is said of a wrong address."""

import subprocess
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from fightcam.config.sections.camera import CameraConfig
from fightcam.errors import LoginRefused, VideoError
from fightcam.sources import network
from fightcam.sources.file import read_video
from fightcam.sources.live import open_source
from support.camera import Camera, Scene
from support.command import fightcam
from support.jpeg_camera import FPS, jpeg_camera
from support.rtsp import RtspCamera
from support.waiting import free_port, wait_for


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def take(count, storage=None, **settings):
    with closing(open_source(CameraConfig(**settings), storage).frames()) as frames:
        return list(islice(frames, count))


def certificate(folder, name, *options):
    """As UniFi makes them: signed by itself, for a name that is not the camera's. With its SHA-256."""
    path = folder / f"{name}.pem"
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=unifi.local"
    )
    path.write_bytes(subprocess.run([*make.split(), *options], capture_output=True, check=True).stdout)
    shown = subprocess.check_output(
        ["openssl", "x509", "-in", path, "-noout", "-fingerprint", "-sha256"], text=True
    )
    return path, shown.strip().partition("=")[2]


def test_jpegs_over_http_keep_their_true_rate_and_are_recorded(tmp_path):
    scene = Scene()
    with jpeg_camera(scene.draw, "viewer:a b#c") as host:
        settings = {"source": f"http://{host}/stream", "username": "viewer", "password": "a b#c"}
        steps_s = np.diff([frame.time_s for frame in take(5 * FPS, **settings)])
        assert steps_s[-FPS:].mean() == pytest.approx(1 / FPS, rel=0.25)
        evidence = {"enabled": True, "post_roll_s": 0, "min_free_mb": 0}
        with Camera(tmp_path, scene=scene, camera=settings, evidence=evidence) as camera:
            camera.watch()
            fight = camera.fight()
            assert len(list(read_video(wait_for(lambda: camera.service.store.get(fight.id).clip)))) > 5
        with pytest.raises(LoginRefused):
            take(1, source=settings["source"])


@pytest.mark.parametrize(
    ("path", "words"),
    [("/nowhere", "no stream at that path"), ("/", "not a stream of JPEGs"), ("/picture", "one picture")],
)
def test_a_wrong_http_address_is_named(path, words):
    with jpeg_camera(Scene().draw) as host, pytest.raises(VideoError, match=words):
        take(2, source=f"http://{host}{path}")


def test_a_wrong_path_port_or_codec_is_named_and_no_cable_is_blamed(tmp_path, monkeypatch):
    with RtspCamera(Scene().draw) as server:
        (tmp_path / "f.yaml").write_text(
            f"camera: {{source: 'rtsp://{server.address}/nowhere'}}\n"
            "storage: {path: s}\ndetection: {verifier: off}"
        )
        said = fightcam("doctor", "--config", tmp_path / "f.yaml", status=1).stdout
        assert "no stream at that path" in said and "cable" not in said
        with pytest.raises(VideoError, match=r"does not speak TLS|cannot be reached"):
            take(1, source=f"rtsps://{server.address}")
    with pytest.raises(VideoError, match="refuses the connection"):
        take(1, source=f"rtsp://127.0.0.1:{free_port()}/live")
    with (
        RtspCamera(Scene().draw, codec="SVAC") as server,
        pytest.raises(VideoError, match=r"Set it to H\.264"),
    ):
        take(1, source=f"rtsp://{server.address}")
    monkeypatch.setattr(network, "_FIRST_FRAME_S", 4)
    scrambled = RtspCamera(None, packets=lambda: b"\0\0\1\x41" + bytes(range(2, 99)))
    with scrambled, pytest.raises(VideoError, match="unencrypted"):
        take(1, source=f"rtsp://{scrambled.address}")


@pytest.mark.parametrize(
    "options", [(), ("-addext", "subjectAltName=DNS:*.ui.direct", "-addext", "basicConstraints=CA:FALSE")]
)
def test_a_certificate_is_trusted_on_first_use_and_a_new_one_only_when_told(tmp_path, options):
    (first, _), (second, fingerprint) = (
        certificate(tmp_path, name, *options) for name in ("first", "second")
    )
    with RtspCamera(Scene().draw, "viewer:secret", certificates=[first]) as server:
        settings = {"source": f"rtsps://viewer:secret@{server.address}?enableSrtp", "storage": tmp_path}
        assert take(3, **settings) and take(3, **settings)
        server.certificates, server.login = [second], "nobody:knows"
        with pytest.raises(VideoError, match=f"has changed its certificate.*{fingerprint}"):
            take(1, **settings)
        server.certificates = [
            first,
            first,
            second,
        ]  # an impostor that takes only the stream's own connection
        with pytest.raises(VideoError):
            take(1, **settings)
        assert (server.certificates, server.wrong_logins) == ([second], 0)
        server.login = "viewer:secret"
        assert take(1, **settings, certificate=fingerprint.lower()) and take(1, **settings)


def test_health_tells_of_a_changed_certificate_after_a_restart(tmp_path):
    (first, _), (second, fingerprint), scene = certificate(tmp_path, "a"), certificate(tmp_path, "b"), Scene()
    with RtspCamera(scene.draw, certificates=[first]) as server:
        settings = {"source": f"rtsps://{server.address}"}
        with Camera(tmp_path, scene=scene, camera=settings) as camera:
            camera.fight()
        server.certificates = [second]
        with Camera(tmp_path, scene=scene, camera=settings) as camera:
            assert fingerprint in wait_for(lambda: camera.problems.get("camera"))
            camera.edit(camera=settings | {"certificate": fingerprint})
            camera.fight()
