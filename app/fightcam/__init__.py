"""Detects fights in video, on a Raspberry Pi or any Linux computer. docs/scan.md describes the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fightcam.errors import FightcamError

if TYPE_CHECKING:
    from fightcam.search.api import FightDetector, Reading, scan
    from fightcam.search.results import Fight, NearMiss, ScanResult

__all__ = ["Fight", "FightDetector", "FightcamError", "NearMiss", "Reading", "ScanResult", "scan"]


def __getattr__(name: str) -> Any:
    """Imports the public API on first use, as the libraries behind it are slow to load."""
    if name not in __all__:
        raise AttributeError(f"module 'fightcam' has no attribute {name!r}")
    return getattr(import_module("fightcam.search.api"), name)
