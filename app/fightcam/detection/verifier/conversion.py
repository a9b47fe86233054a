"""Writes the vision half of X-CLIP as a LiteRT file with eight-bit weights, one matrix at a time.

The network is a vision transformer whose frames exchange a message token in every layer, and then one more
transformer layer over the frames (Ni et al. 2022). Constant factors are folded into the weights.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fightcam.detection.graph import LargeGraph
from fightcam.detection.verifier.sizes import FULL, Size

Weights = Callable[[str], NDArray[np.float32]]
"""Reads one of the published tensors by name."""

_PATCH = 32
_LAYERS = 12
_WIDTH = 768
_VIDEO_WIDTH = 512
_HEAD_WIDTH = 64
_EPSILON = 1e-5
_GELU_SLOPE = 1.702
_RGB_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
_RGB_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)


def convert(weights: Weights, size: Size, path: Path) -> None:
    """The file maps BGR pictures [1, frames, side, side, 3], from 0 to 255, to one embedding."""
    with path.open("wb") as file:
        graph = LargeGraph(file, size.frames, size.side, size.side, 3)
        graph.finish(_Builder(graph, weights, size).embedding())


class _Builder:
    def __init__(self, graph: LargeGraph, weights: Weights, size: Size) -> None:
        self._graph, self._weights = graph, weights
        self._frames, self._grid = size.frames, size.side // _PATCH

    def embedding(self) -> int:
        graph = self._graph
        x = self._normalised(self._tokens(), "vision_model.pre_layernorm")
        for index in range(_LAYERS):
            x = self._layer(x, f"vision_model.encoder.layers.{index}", last=index == _LAYERS - 1)
        classes = self._normalised(graph.reshape(x, [1, self._frames, _WIDTH]), "vision_model.post_layernorm")
        video = self._across_frames(graph.quantised_dense(classes, self._weights("visual_projection.weight")))
        return graph.concatenate([graph.reshape(graph.mean(part, 1), [1, -1]) for part in (classes, video)])

    def _tokens(self) -> int:
        """[frames, 1 + patches, width]"""
        graph, frames, grid, name = self._graph, self._frames, self._grid, "vision_model.embeddings"
        means = graph.constant(np.tile(_RGB_MEAN[::-1], grid * _PATCH))  # rows of three would be slow
        x = graph.sub(graph.reshape(graph.input, [-1, grid * _PATCH * 3]), means)
        x = graph.transpose(graph.reshape(x, [frames * grid, _PATCH, grid, _PATCH * 3]), [0, 2, 1, 3])
        kernel = self._weights(f"{name}.patch_embedding.weight").transpose(0, 2, 3, 1) / _RGB_DEVIATION
        x = graph.quantised_dense(
            graph.reshape(x, [frames, grid * grid, -1]), kernel[..., ::-1].reshape(_WIDTH, -1)
        )
        classes = graph.constant(np.tile(self._weights(f"{name}.class_embedding"), (frames, 1, 1)))
        places = self._weights(f"{name}.position_embedding.weight")
        planes = places[1:].T.reshape(_WIDTH, FULL.side // _PATCH, -1)
        scaled = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]
        places = np.vstack([places[:1], np.transpose(scaled)])
        return graph.add(graph.concatenate([classes, x]), graph.constant(places))

    def _layer(self, x: int, name: str, last: bool) -> int:
        """Only the class tokens of the last layer are read, so it computes no others."""
        graph, frames = self._graph, self._frames
        message = graph.reshape(self._classes(x), [1, frames, _WIDTH])
        message = self._dense(message, f"{name}.message_fc")
        heard = self._normalised(message, f"{name}.message_ln")
        message = graph.add(message, self._attention(heard, heard, f"{name}.message_attn", 1, _WIDTH))

        queries, message = (self._normalised(one, f"{name}.layer_norm1") for one in (x, message))
        keys = graph.concatenate([queries, graph.reshape(message, [frames, 1, _WIDTH])])
        if last:
            x, queries = self._classes(x), self._classes(queries)
        attended = self._attention(queries, keys, f"{name}.self_attn", frames, _WIDTH)
        return self._fed_forward(graph.add(x, attended), name)

    def _across_frames(self, frames: int) -> int:
        graph, name = self._graph, "mit.encoder.layers.0"
        places = self._weights("mit.position_embedding")[:, :: FULL.frames // self._frames]
        x = graph.add(frames, graph.constant(places))
        seen = self._normalised(x, f"{name}.layer_norm1")
        x = graph.add(x, self._attention(seen, seen, f"{name}.self_attn", 1, _VIDEO_WIDTH))
        return graph.add(self._fed_forward(x, name), frames)

    def _attention(self, queries: int, keys: int, name: str, batch: int, width: int) -> int:
        graph = self._graph

        def by_head(x: int, part: str, factor: float = 1) -> int:
            x = self._dense(x, f"{name}.{part}_proj", factor)
            return graph.transpose(
                graph.reshape(x, [batch, -1, width // _HEAD_WIDTH, _HEAD_WIDTH]), [0, 2, 1, 3]
            )

        matches = graph.product(by_head(queries, "q", _HEAD_WIDTH**-0.5), by_head(keys, "k"), transposed=True)
        shares = graph.op("SOFTMAX", matches, options="SoftmaxOptions", beta=1.0)
        mixed = graph.transpose(graph.product(shares, by_head(keys, "v")), [0, 2, 1, 3])
        return self._dense(graph.reshape(mixed, [batch, -1, width]), f"{name}.out_proj")

    def _fed_forward(self, x: int, name: str) -> int:
        graph = self._graph
        hidden = self._dense(self._normalised(x, f"{name}.layer_norm2"), f"{name}.mlp.fc1", _GELU_SLOPE)
        kernel, bias = self._kernel_and_bias(f"{name}.mlp.fc2")
        active = graph.mul(hidden, graph.sigmoid(hidden))
        return graph.add(x, graph.quantised_dense(active, kernel / _GELU_SLOPE, bias))

    def _normalised(self, x: int, name: str) -> int:
        graph = self._graph
        centred = graph.sub(x, graph.mean(x, 2))
        variance = graph.add(graph.mean(graph.mul(centred, centred), 2), graph.constant([_EPSILON]))
        gain, offset = map(graph.constant, self._kernel_and_bias(name))
        return graph.add(graph.mul(graph.mul(centred, graph.op("RSQRT", variance)), gain), offset)

    def _dense(self, x: int, name: str, factor: float = 1) -> int:
        kernel, bias = self._kernel_and_bias(name)
        return self._graph.quantised_dense(x, kernel * factor, bias * factor)

    def _classes(self, x: int) -> int:
        graph = self._graph
        shape = graph.constant([self._frames, 1, _WIDTH], "int32")
        return graph.op("SLICE", x, graph.constant([0, 0, 0], "int32"), shape)

    def _kernel_and_bias(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._weights(f"{name}.weight"), self._weights(f"{name}.bias")
