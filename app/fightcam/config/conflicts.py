"""Settings that are each valid, but cannot work together."""

from collections.abc import Iterator

from fightcam.config.mistakes import Location
from fightcam.config.schema import Config
from fightcam.detection.zones import WatchedArea

BLIND_ZONE = "lies wholly inside detection.ignore, so no fight could be seen there"


def blind_zones(config: Config) -> Iterator[tuple[Location, str]]:
    for name, camera in config.all_cameras.items():
        for zone in WatchedArea(camera.detection.zones, camera.detection.ignore).blind_zones():
            yield (*(("cameras", name) if config.cameras else ()), "detection", "zones", zone), BLIND_ZONE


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
