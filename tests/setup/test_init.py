import os
import pty
import subprocess
import sys

import cv2
import numpy as np

from fightcam.config.loader import load_config
from fightcam.config.reference import example_text
from support.command import fightcam


def read_qr_code(said):
    """Each character is two modules, and the terminal is light on dark."""
    rows = [line for line in said.splitlines() if line and set(line) <= set(" \u2580\u2584\u2588")]
    halves = [[letter in lit for letter in row] for row in rows for lit in ("\u2580\u2588", "\u2584\u2588")]
    return cv2.QRCodeDetector().detectAndDecode(
        np.kron(np.array(halves, np.uint8) * 255, np.ones((8, 8), np.uint8))
    )[0]


def test_flags_give_a_short_valid_file_with_secrets_of_its_own(tmp_path):
    configs = []
    for name in ("door", "0123"):
        path = tmp_path / f"{name}.yaml"
        broker = "--mqtt-host=broker.local", "--mqtt-username=me", "--mqtt-password=it's #1"
        said = fightcam("init", "--config", path, "--name", name, "--source=demo", "--yes", *broker).stdout
        configs.append(config := load_config(path))
        topic = config.notify.urls[0].get_secret_value().rpartition("/")[2]
        assert (
            read_qr_code(said) == f"https://ntfy.sh/{topic}"
            and config.web.password.get_secret_value() in said
        )
        assert (config.name, config.mqtt.password.get_secret_value()) == (name, "it's #1")
        assert (
            config.evidence.enabled
            and config.storage.path.parent == tmp_path
            and not config.web.weak_passwords
        )
        assert len(path.read_text().splitlines()) < 20 and path.stat().st_mode & 0o077 == 0
        assert fightcam("check-config", path).stderr == ""
    assert configs[0].web != configs[1].web and configs[0].notify != configs[1].notify


def test_it_asks_at_a_terminal_and_replaces_only_an_untouched_example_unasked(tmp_path):
    (path := tmp_path / "f.yaml").write_text(example_text())
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n/dev/video0\n\n")
    subprocess.run(
        [sys.executable, "-m", "fightcam", "init", "-c", path], stdin=terminal, check=True, timeout=60
    )
    first, config = path.read_text(), load_config(path)
    assert (config.name, config.camera.source, config.mqtt.host) == ("front-door", "/dev/video0", None)
    assert "--force" in fightcam("init", "-c", path, "--yes", status=1).stderr
    assert "name: must be" in fightcam("init", "-c", path, "--yes", "--force", "--name=a b", status=1).stderr
    assert path.read_text() == first
    fightcam("init", "-c", path, "--yes", "--force", "--no-ntfy")
    assert (tmp_path / "f.yaml.old").read_text() == first and not load_config(path).notify.urls
