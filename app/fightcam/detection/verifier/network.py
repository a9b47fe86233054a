"""Runs the converted network."""

import logging
import time
from functools import cached_property

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from fightcam.detection.verifier.sizes import FULL, LIGHT, LIGHT_COST, PATCH, SIZES, Choice, Size
from fightcam.detection.verifier.weights import MISSING, is_whole, network_path
from fightcam.errors import NetworkError
from fightcam.frames import Floats, Image

log = logging.getLogger(__name__)

LONGEST_FULL_LOOK_S = 6.0
"""A computer that would take longer gets the light size, which is quicker but catches fewer fights."""


class Network:
    """Its file must be whole. It belongs to one thread at a time, and releases the GIL while it looks.

    It takes pictures of either size. `size` is the one whose looks decide.
    """

    def __init__(self, size: Size) -> None:
        self.size = size
        self._interpreter = Interpreter(model_path=str(network_path()), num_threads=1)
        self._interpreter.allocate_tensors()
        self._inputs = [details["index"] for details in self._interpreter.get_input_details()]
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._shaped_for: Size | None = None

    def embed(self, pictures: Image) -> Floats:
        """`pictures` are BGR: [frames, side, side, 3]."""
        (size,) = (one for one in SIZES.values() if pictures.shape[:2] == (one.frames, one.side))
        interpreter, (patches, places, numbers) = self._interpreter, self._inputs
        if size != self._shaped_for:
            interpreter.resize_tensor_input(patches, [size.frames, size.grid**2, PATCH * PATCH * 3])
            interpreter.resize_tensor_input(places, [len(size.places)])
            interpreter.resize_tensor_input(numbers, [size.frames])
            interpreter.allocate_tensors()
            self._shaped_for = size
        cut = pictures.reshape(size.frames, size.grid, PATCH, size.grid, PATCH * 3).swapaxes(2, 3)
        interpreter.tensor(patches)().reshape(cut.shape)[:] = cut
        interpreter.set_tensor(places, np.array(size.places, np.int32))
        interpreter.set_tensor(numbers, np.arange(0, FULL.frames, FULL.frames // size.frames, dtype=np.int32))
        interpreter.invoke()
        return interpreter.get_tensor(self._output)[0]

    @cached_property
    def look_s(self) -> float:
        return self.time_look(self.size)

    def time_look(self, size: Size) -> float:
        """In CPU time, so that other work at the moment of starting does not decide the size."""
        started_s = time.thread_time()
        self.embed(np.zeros((size.frames, size.side, size.side, 3), np.uint8))
        return time.thread_time() - started_s


def load_network(choice: Choice) -> Network:
    """Checked and timed. `auto` times the light size, as the full one takes a small board a long time."""
    if not is_whole():
        raise NetworkError(MISSING)
    network = Network(SIZES.get(choice, FULL))
    if choice == "auto" and network.time_look(LIGHT) > LIGHT_COST * LONGEST_FULL_LOOK_S:
        network.size = LIGHT
    log.debug("a %s look takes %.2f s", network.size.name, network.look_s)
    return network
