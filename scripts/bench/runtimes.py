"""One look of the verifier beside its bare matrix products in LiteRT, ONNX Runtime and PyTorch.

Each has one thread and eight-bit weights. It needs: pip install torch transformers onnx onnxruntime
"""

import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from ai_edge_litert.interpreter import Interpreter
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import XCLIPModel

from fightcam.detection.graph import LargeGraph
from fightcam.detection.verifier.xclip import XClip
from fightcam.detection.verifier.xclip.network import XClipNetwork
from fightcam.detection.verifier.xclip.shapes import MAX_FRAMES, REPOSITORY, SIDE, VIDEO_WIDTH
from fightcam.detection.verifier.xclip.weights import fetch

ROUNDS = 15
FRAMES = XClip(network="xclip").frames
WIDTH, TOKENS, LAYERS = 768, 50, 12

Look = Callable[[], object]


class Products(NamedTuple):
    """A chain of matrix products with the network's weights. Attention's own are left out."""

    rows: int
    inputs: int
    widths: list[int]


def large_products() -> Products:
    """Of the patches, of eleven whole layers, and the last keys and values."""
    layer = [WIDTH] * 4 + [4 * WIDTH, WIDTH]
    return Products(FRAMES * TOKENS, 4 * WIDTH, [WIDTH, *layer * (LAYERS - 1), WIDTH, WIDTH])


def small_products() -> Products:
    """With a row for each frame: the messages, the rest of the last layer, and the layer across frames."""
    last, across = [WIDTH, WIDTH, 4 * WIDTH, WIDTH], [VIDEO_WIDTH] * 5 + [4 * VIDEO_WIDTH, VIDEO_WIDTH]
    return Products(FRAMES, WIDTH, [WIDTH] * 5 * LAYERS + last + across)


def bare(products: Products, path: Path) -> Look:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        graph = LargeGraph(file, products.rows, products.inputs)
        x = graph.input
        for width, outputs in pairwise([products.inputs, *products.widths]):
            x = graph.quantised_dense(x, rng.standard_normal((outputs, width), np.float32) / width**0.5)
        graph.finish(x)
    interpreter = Interpreter(model_path=str(path), num_threads=1)
    interpreter.allocate_tensors()
    interpreter.tensor(interpreter.get_input_details()[0]["index"])()[:] = rng.standard_normal(
        products.inputs
    )
    return interpreter.invoke


class Video(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        model = XCLIPModel.from_pretrained(REPOSITORY)
        self.vision, self.projection, self.across = model.vision_model, model.visual_projection, model.mit
        for layer in self.vision.encoder.layers:
            layer.num_frames = FRAMES
        self.across.position_embedding.data = self.across.position_embedding[:, :: MAX_FRAMES // FRAMES]

    def forward(self, frames: Any) -> Any:
        return self.across(self.projection(self.vision(frames)[1])[None])[1]


def others(folder: Path) -> dict[str, Look]:
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    video, frames = Video().eval(), torch.randn(FRAMES, 3, SIDE, SIDE)
    torch.onnx.export(video, (frames,), folder / "float.onnx", input_names=["frames"], dynamo=False)
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", ["MatMul"], weight_type=QuantType.QInt8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "int8.onnx", options)
    quantised = torch.ao.quantization.quantize_dynamic(video, {torch.nn.Linear}, torch.qint8)
    return {
        "ONNX Runtime": lambda: session.run(None, {"frames": frames.numpy()}),
        "PyTorch": lambda: quantised(frames),
    }


def timed(look: Look) -> float:
    started_s = time.process_time()
    look()
    return time.process_time() - started_s


def main() -> None:
    fetch()
    network = XClipNetwork()
    pictures = np.random.default_rng(0).integers(0, 256, (FRAMES, SIDE, SIDE, 3), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        large = bare(large_products(), Path(folder, "large.tflite"))
        small = bare(small_products(), Path(folder, "small.tflite"))
        looks: dict[str, Look] = {
            "fightcam": lambda: network(pictures),
            "bare products": lambda: (large(), small()),
            "the large ones": large,
        }
        looks |= others(Path(folder))
        times_s = np.median([[timed(look) for look in looks.values()] for _ in range(ROUNDS)], axis=0)
    for name, time_s in zip(looks, times_s, strict=True):
        print(f"{name:14} {1000 * time_s:4.0f} ms; fightcam takes {times_s[0] / time_s:.2f} of that")


if __name__ == "__main__":
    main()
