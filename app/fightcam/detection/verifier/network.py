"""Runs the converted network."""

import logging
import time
from functools import cached_property

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from fightcam.detection.verifier.sizes import SIZES, Choice, Size
from fightcam.detection.verifier.weights import MISSING, is_whole, network_path
from fightcam.errors import NetworkError
from fightcam.frames import Floats, Image

log = logging.getLogger(__name__)

LONGEST_FULL_LOOK_S = 6.0
"""A computer that would take longer gets the light size, which is quicker but catches fewer fights."""

_FULL_TO_LIGHT = 4.0  # in cost


class Network:
    """Its file must be whole. It belongs to one thread at a time, and releases the GIL while it looks."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._interpreter = Interpreter(model_path=str(network_path(size)), num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]

    def embed(self, pictures: Image) -> Floats:
        """`pictures` are BGR: [frames, side, side, 3]."""
        self._interpreter.tensor(self._input)()[0] = pictures
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)[0]

    @cached_property
    def look_s(self) -> float:
        return self.time_look()

    def time_look(self) -> float:
        """In CPU time, so that other work at the moment of starting does not decide the size."""
        started_s = time.thread_time()
        self.embed(np.zeros((self.size.frames, self.size.side, self.size.side, 3), np.uint8))
        return time.thread_time() - started_s


def load_network(choice: Choice) -> Network:
    """Checked and timed. `auto` times the light size, as the full one takes a small board a long time."""
    if choice == "auto":
        if _FULL_TO_LIGHT * (light := load_network("light")).look_s > LONGEST_FULL_LOOK_S:
            return light
        del light
        return load_network("full")
    if not is_whole(SIZES[choice]):
        raise NetworkError(MISSING)
    network = Network(SIZES[choice])
    log.debug("a %s look takes %.2f s", choice, network.look_s)
    return network
