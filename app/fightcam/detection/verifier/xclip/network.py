"""Runs the converted network."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from fightcam.detection.verifier.xclip.shapes import GRID, MAX_FRAMES, PATCH, TOKEN_WIDTH, VIDEO_WIDTH
from fightcam.detection.verifier.xclip.weights import file_to_map
from fightcam.frames import Floats, Image


class XClipNetwork:
    """The loaded network. One thread at a time may call it; it releases the GIL while it runs."""

    def __init__(self, threads: int = 1) -> None:
        with file_to_map() as path, _allocating():
            self._interpreter = Interpreter(model_path=str(path), num_threads=threads)
            self._interpreter.allocate_tensors()
        self._patches, self._position_ids = (one["index"] for one in self._interpreter.get_input_details())
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._frames = 0

    def __call__(self, pictures: Image) -> Floats:
        """From BGR [frames, SIDE, SIDE, 3] to one row, which `split` takes apart."""
        interpreter, frames = self._interpreter, len(pictures)
        cut = pictures.reshape(frames, GRID, PATCH, GRID, PATCH * 3).swapaxes(2, 3)
        with _allocating():
            if frames != self._frames:
                self._frames = 0
                interpreter.resize_tensor_input(self._patches, [frames, GRID**2, PATCH * PATCH * 3])
                interpreter.resize_tensor_input(self._position_ids, [frames])
                interpreter.allocate_tensors()
                position_ids = np.arange(frames, dtype=np.int32) * (MAX_FRAMES // frames)
                interpreter.set_tensor(self._position_ids, position_ids)  # inputs outlast a run
                self._frames = frames
            interpreter.tensor(self._patches)().reshape(cut.shape)[:] = cut
            interpreter.invoke()
        return interpreter.get_tensor(self._output)[0]


def split(output: Floats) -> tuple[Floats, Floats]:
    """The class token of each frame, and the video embedding."""
    return output[:-VIDEO_WIDTH].reshape(-1, TOKEN_WIDTH), output[-VIDEO_WIDTH:]


@contextmanager
def _allocating() -> Iterator[None]:
    """Turns LiteRT's failures into MemoryError. It gives no cause, but a checked file leaves no other."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise MemoryError(f"the video network: {error}") from error
