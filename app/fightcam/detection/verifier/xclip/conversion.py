"""Writes the vision half of X-CLIP as a LiteRT file with eight-bit weights, one matrix at a time.

The network is a vision transformer whose frames exchange a message token in every layer, and then one more
transformer layer over the frames (Ni et al. 2022). Constant factors are folded into the weights.

One graph serves any number of frames, so that models of all releases share the weights in memory. XNNPACK
can follow only one unknown length through a reshape, so every other is spelled out.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fightcam.detection.graph import LargeGraph
from fightcam.detection.verifier.xclip.shapes import GRID, PATCH, TOKEN_WIDTH, VIDEO_WIDTH

Weights = Callable[[str], NDArray[np.float32]]
"""Reads one of the published tensors by name."""

_EMBEDDINGS = "vision_model.embeddings"
_LAYERS = 12
_HEAD_WIDTH = 64
_EPSILON = 1e-5
_GELU_SLOPE = 1.702
_RGB_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
_RGB_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)


class _Sizes(NamedTuple):
    """Of one attention's inputs. The number of frames is given as -1."""

    batch: int
    queries: int
    keys: int


_ACROSS_FRAMES = _Sizes(1, -1, -1)


def convert(weights: Weights, path: Path) -> None:
    """Writes the network. It maps two inputs to one row: each frame's class token, then the video embedding.

    The inputs are BGR patches [frames, patches, 32 * 32 * 3] from 0 to 255, and each frame's position among
    the network's eight.
    """
    with path.open("wb") as file:
        graph = LargeGraph(file, GRID**2, PATCH * PATCH * 3)
        graph.finish(_Builder(graph, weights).embedding())


class _Builder:
    def __init__(self, graph: LargeGraph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights
        positions = graph.constant(weights("mit.position_embedding")[0])
        self._frame_positions = graph.gather(positions, graph.index_input(1), axis=0)

    def embedding(self) -> int:
        graph = self._graph
        x = self._normalised(self._tokens(), "vision_model.pre_layernorm")
        for index in range(_LAYERS):
            x = self._layer(x, f"vision_model.encoder.layers.{index}", last=index == _LAYERS - 1)
        classes = self._normalised(graph.reshape(x, [1, -1, TOKEN_WIDTH]), "vision_model.post_layernorm")
        video = self._across_frames(graph.quantised_dense(classes, self._weights("visual_projection.weight")))
        return graph.concatenate([graph.reshape(part, [1, -1]) for part in (classes, graph.mean(video, 1))])

    def _tokens(self) -> int:
        """The patch and class tokens with their positions: [frames, 1 + patches, width]."""
        graph = self._graph
        x = graph.sub(graph.input, graph.constant(np.tile(_RGB_MEAN[::-1], PATCH * PATCH)))
        kernel = self._weights(f"{_EMBEDDINGS}.patch_embedding.weight").transpose(0, 2, 3, 1) / _RGB_DEVIATION
        x = graph.quantised_dense(x, kernel[..., ::-1].reshape(TOKEN_WIDTH, -1))
        positions = self._weights(f"{_EMBEDDINGS}.position_embedding.weight").copy()
        positions[0] += self._weights(f"{_EMBEDDINGS}.class_embedding")
        padded = graph.op("PAD", x, graph.indices([[0, 0], [1, 0], [0, 0]]))
        return graph.add(padded, graph.constant(positions))

    def _layer(self, x: int, name: str, last: bool) -> int:
        """One transformer layer. The last computes only the class tokens, as no others are read."""
        graph = self._graph
        classes = graph.part(x, 1, 0, 1)
        message = self._dense(graph.reshape(classes, [1, -1, TOKEN_WIDTH]), f"{name}.message_fc")
        heard = self._normalised(message, f"{name}.message_ln")
        message = graph.add(
            message, self._attention(heard, heard, f"{name}.message_attn", TOKEN_WIDTH, _ACROSS_FRAMES)
        )

        queries, message = (self._normalised(one, f"{name}.layer_norm1") for one in (x, message))
        keys = graph.concatenate([queries, graph.reshape(message, [-1, 1, TOKEN_WIDTH])])
        if last:
            x, queries = classes, graph.part(queries, 1, 0, 1)
        sizes = _Sizes(-1, 1 if last else GRID**2 + 1, GRID**2 + 2)
        attended = self._attention(queries, keys, f"{name}.self_attn", TOKEN_WIDTH, sizes)
        return self._fed_forward(graph.add(x, attended), name)

    def _across_frames(self, frames: int) -> int:
        graph, name = self._graph, "mit.encoder.layers.0"
        x = graph.add(frames, self._frame_positions)
        seen = self._normalised(x, f"{name}.layer_norm1")
        x = graph.add(x, self._attention(seen, seen, f"{name}.self_attn", VIDEO_WIDTH, _ACROSS_FRAMES))
        return graph.add(self._fed_forward(x, name), frames)

    def _attention(self, queries: int, keys: int, name: str, width: int, sizes: _Sizes) -> int:
        graph = self._graph

        def by_head(x: int, part: str, count: int, factor: float = 1) -> int:
            projected = self._dense(x, f"{name}.{part}_proj", factor)
            heads = graph.reshape(projected, [sizes.batch, count, width // _HEAD_WIDTH, _HEAD_WIDTH])
            return graph.op("TRANSPOSE", heads, graph.indices([0, 2, 1, 3]))

        query = by_head(queries, "q", sizes.queries, _HEAD_WIDTH**-0.5)
        matches = graph.product(query, by_head(keys, "k", sizes.keys), transposed=True)
        shares = graph.op("SOFTMAX", matches, options="SoftmaxOptions", beta=1.0)
        mixed = graph.product(shares, by_head(keys, "v", sizes.keys))
        by_token = graph.op("TRANSPOSE", mixed, graph.indices([0, 2, 1, 3]))
        return self._dense(graph.reshape(by_token, [sizes.batch, sizes.queries, width]), f"{name}.out_proj")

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

    def _kernel_and_bias(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._weights(f"{name}.weight"), self._weights(f"{name}.bias")
