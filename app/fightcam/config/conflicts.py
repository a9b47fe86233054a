"""Settings that the schema allows, but that cannot work, or not safely."""

from collections.abc import Iterator

from fightcam.config.mistakes import Location
from fightcam.config.schema import Config
from fightcam.config.sections.notify import apprise_service
from fightcam.config.sections.web import WEAK
from fightcam.detection.zones import WatchedArea

_EXAMPLE_TOPICS = {"a-long-secret-topic", "your-topic"}


def blind_settings(config: Config) -> Iterator[tuple[Location, str]]:
    """The settings with which a camera, or a zone of it, could never raise an alert."""
    for name, camera in config.all_cameras.items():
        section = (*(("cameras", name) if config.cameras else ()), "detection")
        area = WatchedArea(camera.detection.zones, camera.detection.ignore)
        for zone in area.blind_zones():
            yield (
                (*section, "zones", zone),
                "lies wholly inside detection.ignore, so no fight could be seen there",
            )
        if area.ignores_everything():
            yield (*section, "ignore"), "covers the whole picture, so no fight could be seen"
        if camera.detection.threshold == 1:
            yield (*section, "threshold"), "is 1, which no score reaches, so no alert would ever be raised"


def unsafe_addresses(config: Config) -> Iterator[tuple[Location, str]]:
    """The notification addresses whose messages strangers may get."""
    for name, camera in config.all_cameras.items():
        section = (*(("cameras", name) if config.cameras else ()), "notify")
        for keys, urls in (
            (("urls",), camera.notify.urls),
            (("escalate", "urls"), camera.notify.escalate.urls),
        ):
            for index, address in enumerate(urls):
                if problem := _why_unsafe(address.get_secret_value()):
                    yield (*section, *keys, index), problem


def new_weak_passwords(config: Config, before: Config) -> Iterator[tuple[Location, str]]:
    """The page's weak passwords that were not set `before`."""
    for key, password in config.web.weak_passwords.items():
        if password != getattr(before.web, key):
            yield ("web", key), WEAK


def _why_unsafe(address: str) -> str | None:
    service = apprise_service(address)
    if service.service_name == "Telegram" and not getattr(service, "targets", None):
        return "names no chat, so it would go to whoever writes to the bot; add /CHAT_ID"
    if _EXAMPLE_TOPICS.intersection(getattr(service, "topics", None) or ()):
        return "has the example's topic, which anyone can read; make up a long one of your own"
    return None


def clashes(config: Config) -> Iterator[tuple[Location, str]]:
    """The settings of each camera that conflict with those of a camera before it."""
    cameras = list(config.cameras.values())
    for index, one in enumerate(cameras):
        for other in cameras[:index]:
            for keys, problem in _clashes(one, other):
                yield ("cameras", one.name, *keys), f"{problem} {other.name}"


def _clashes(one: Config, other: Config) -> Iterator[tuple[Location, str]]:
    source = one.camera.source
    if source == other.camera.source and (source == "picamera" or source.startswith("/dev/")):
        yield ("camera", "source"), "needs a source of its own; this one is taken by"
    if (
        one.camera.main_stream
        and one.camera.main_stream == other.camera.main_stream
        and source != other.camera.source
    ):
        yield ("camera", "main_stream"), "must show this camera's view, but is also that of"
    same_line = one.gpio.pin is not None and (one.gpio.chip, one.gpio.pin) == (
        other.gpio.chip,
        other.gpio.pin,
    )
    if same_line and one.gpio.active_low != other.gpio.active_low:
        yield ("gpio", "active_low"), "must be the same on a shared line, but differs from that of"
    if one.name.lower().replace("-", "_") == other.name.lower().replace("-", "_"):
        yield (), "Home Assistant could not tell this name from"
