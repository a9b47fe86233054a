"""Recognises a camera after its name or its source has been edited."""

import hashlib
from collections.abc import Mapping

from fightcam.config.schema import Config


def source_id(camera: Config) -> str:
    """A hash of the camera's source, which may hold a password."""
    return hashlib.sha256(camera.camera.source.encode(errors="replace")).hexdigest()[:16]


def successors(sources: Mapping[str, str], config: Config) -> dict[str, Config]:
    """Today's settings of earlier cameras, by their earlier names. Removed ones are left out.

    `sources` has each earlier camera's `source_id`. The same source counts for more than the same name.
    """
    found: dict[str, Config] = {}
    free = dict(config.all_cameras)
    for by_name, by_source in ((True, True), (False, True), (True, False)):
        for name, source in sources.items():
            for camera in () if name in found else free.values():
                if (camera.name == name or not by_name) and (source_id(camera) == source or not by_source):
                    found[name] = free.pop(camera.name)
                    break
    return found
