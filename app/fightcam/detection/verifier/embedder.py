"""The interface to a frozen video network: it turns some frames and a box into a row of numbers."""

import hashlib
import importlib
import json
import os
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from fightcam.detection import verifier
from fightcam.frames import Box, Floats, Frame, Image

DEFAULT_NETWORK = "xclip"
MISSING = "The video network is missing or damaged; `fightcam fetch` gets it."
MOTION_DECIDES = "The motion stage decides alone, so it misses more fights and raises more false alarms."
MAX_THREADS = 4
"""The most threads that one look uses."""

Network = Callable[[Image], Floats]
"""Loaded weights, for one thread at a time. All embedders with the same `network` can share it."""


class Embedder(BaseModel, ABC):
    """A frozen video network with its crop. Its fields are all that decides an embedding.

    A model's card stores them. Each network has a package beside this file, named as `network` is, whose
    `EMBEDDER` is a subclass. The defaults of its fields are what new models are trained with.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    network: str

    @property
    def id(self) -> str:
        """Identifies these fields. It keys heads, stored embeddings and caches; two ids never mix."""
        fields = json.dumps(self.model_dump(), sort_keys=True)
        return f"{self.network}-{hashlib.sha256(fields.encode()).hexdigest()[:12]}"

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of an embedding."""

    @property
    def compared_width(self) -> int:
        """Lessons compare two looks by this many of their first numbers."""
        return self.width

    @property
    @abstractmethod
    def modelled_look_s(self) -> float:
        """Recorded footage is judged as if each look took this long, whatever it really takes."""

    @abstractmethod
    def fetch(self) -> str:
        """Gets the weights unless they are there, and says where they are. Raises NetworkError."""

    @abstractmethod
    def load(self, threads: int) -> Network:
        """Loads the weights. Raises NetworkError if they are missing or damaged, or else MemoryError."""

    @abstractmethod
    def crop(self, frames: Sequence[Frame], box: Box, boxes: Sequence[Box]) -> Image:
        """What the network is shown of the motion in `box`: BGR [frames, height, width, 3].

        `boxes` has the most suspicious motion of each frame, which may lie elsewhere.
        """

    @abstractmethod
    def embed(self, network: Network, pictures: Image) -> Floats:
        """The embedding of what `crop` gave."""

    def cues(self, embeddings: Floats) -> Mapping[str, NDArray[Any]]:
        """Further measures that a head may weigh, by name. Each has one number for each embedding."""
        return {}


def load_live(embedder: Embedder) -> Network:
    """Loads a network for a running camera, on all cores but one, which is left to the cameras."""
    return embedder.load(min(max(len(os.sched_getaffinity(0)) - 1, 1), MAX_THREADS))


def network_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(verifier.__path__) if module.ispkg]


def make_embedder(network: str = DEFAULT_NETWORK, **fields: Any) -> Embedder:
    """The embedder of that name. Raises ValueError for a network or a field that is not known."""
    if network not in network_names():
        raise ValueError(f"no network is named {network}")
    return importlib.import_module(f"{verifier.__name__}.{network}").EMBEDDER(network=network, **fields)
