"""`fightcam init`."""

import secrets
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import segno

from fightcam.cli.camera_options import INSTALLED_CONFIG, act_as_service, config_option
from fightcam.config.addresses import page_url
from fightcam.config.loader import ConfigError, load_config, parse_config
from fightcam.config.schema import Config
from fightcam.config.splice import apply_patch
from fightcam.errors import FightcamError
from fightcam.files import write_atomically

_HEAD = """\
# fightcam's settings. A saved edit applies within seconds; status.txt then says how it is doing.
# docs/configuration.md has every key.
"""
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that can be misread
_QUESTIONS = {
    "name": ("A name for the camera", "front-door"),
    "source": ("picamera, /dev/video0 or a stream's address (Enter: the Pi camera, or add some later)", ""),
    "mqtt_host": ("The MQTT broker's host (Enter: none)", ""),
}


@click.command()
@config_option
@click.option("--name", help="The camera's name in messages.")
@click.option("--source", help="picamera, a USB camera such as /dev/video0, or a stream's address.")
@click.option("--mqtt-host", help="The MQTT broker, if there is one.")
@click.option("--mqtt-username", help="Its user. The password is then asked for.")
@click.option("--mqtt-password", help="Instead of being asked.")
@click.option(
    "--ntfy/--no-ntfy", default=True, help="Send alerts to a phone, through a secret topic on ntfy.sh."
)
@click.option("--yes", "-y", is_flag=True, help="Ask nothing. Without a terminal it does not ask either.")
@click.option("--force", is_flag=True, help="Replace a file that has settings. It is kept, as NAME.old.")
def command(config_path: Path | None, ntfy: bool, yes: bool, force: bool, **answers: str | None) -> None:
    """Write a short first YAML file, with a random password for the page and a random ntfy topic."""
    path = config_path or Path("fightcam.yaml")
    act_as_service(path)
    if (has_settings := _has_settings(path)) and not force:
        raise FightcamError(f"{path} has settings already; edit it, or replace it with --force")
    if sys.stdin.isatty() and not yes:
        _ask(answers)
    password, topic = "-".join(_random(4) for _ in range(4)), f"fightcam-{_random(24)}" if ntfy else None
    text = apply_patch(_HEAD, _settings(path, answers, password, topic))
    try:
        config = parse_config(text, path)
    except ConfigError as error:
        raise FightcamError("; ".join(f"{one.key}: {one.problem}" for one in error.mistakes)) from None
    if has_settings:
        write_atomically(path.with_name(f"{path.name}.old"), path.read_bytes(), 0o600)
    write_atomically(path, text.encode(), 0o600)
    click.echo(f"Wrote {path}. It records each fight: check what the law says where you are.")
    click.echo(f"The page is at {page_url(config.web)} and its password is {password}")
    if topic:
        click.echo(f"For alerts, install the ntfy app and subscribe to {topic}")
        segno.make_qr(f"https://ntfy.sh/{topic}").terminal(compact=True)


def _has_settings(path: Path) -> bool:
    """Whether there is a file, other than an example that nobody has edited."""
    with suppress(ConfigError):
        return load_config(path, strict=False) != Config()
    return path.exists()


def _ask(answers: dict[str, str | None]) -> None:
    for key, (question, default) in _QUESTIONS.items():
        answers[key] = answers[key] or click.prompt(question, default, show_default=bool(default))
    if answers["mqtt_host"] and not answers["mqtt_username"]:
        answers["mqtt_username"] = click.prompt("Its user (Enter: none)", "", show_default=False)
    if answers["mqtt_username"] and not answers["mqtt_password"]:
        answers["mqtt_password"] = click.prompt("Its password", hide_input=True)


def _random(length: int) -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(length))


def _settings(path: Path, answers: dict[str, str | None], password: str, topic: str | None) -> dict[str, Any]:
    given = {key: text or None for key, text in answers.items()}
    is_installed = path.resolve() == INSTALLED_CONFIG
    return {
        "name": given["name"],
        "camera": {"source": given["source"]},
        "notify": {"urls": [f"ntfys://ntfy.sh/{topic}"] if topic else None},
        "mqtt": {key: given[f"mqtt_{key}"] for key in ("host", "username", "password")},
        "web": {"password": password},
        "evidence": {"enabled": True},
        "storage": {"path": None if is_installed else f"{path.stem}-data"},
    }
