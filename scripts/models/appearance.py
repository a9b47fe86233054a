"""Converts MobileNetV3-small's ImageNet weights into models/appearance.tflite, the second stage's network.

Needs `pip install huggingface_hub safetensors`, and downloads 10 MB from huggingface.co.
"""

from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from fightcam.detection.appearance import DEFINITION, SIDE, WIDTH
from fightcam.detection.graph import Graph
from fightcam.detection.model import Card
from fightcam.training.export import build_model, save_model

# Blocks, the first block's stride, and the activation of each stage of inverted residuals.
STAGES = {1: (2, 2, "RELU"), 2: (3, 2, "HARD_SWISH"), 3: (2, 1, "HARD_SWISH"), 4: (3, 2, "HARD_SWISH")}


class Converter:
    def __init__(self, weights: dict[str, Any]) -> None:
        self.weights = weights
        self.graph = Graph(SIDE * SIDE)

    def convolution(self, x: int, name: str, norm: str = "", activation: str = "", stride: int = 1) -> int:
        """With its batch normalisation folded in."""
        graph, kernel = self.graph, self.weights[f"{name}.weight"]
        if norm:
            scale = self.weights[f"{norm}.weight"] / np.sqrt(self.weights[f"{norm}.running_var"] + 1e-5)
            bias = self.weights[f"{norm}.bias"] - self.weights[f"{norm}.running_mean"] * scale
            kernel = kernel * scale[:, None, None, None]
        else:
            bias = self.weights[f"{name}.bias"]
        if name == "conv_stem":
            kernel = kernel.sum(axis=1, keepdims=True)  # gray stands for all three colours
        if stride > 1:  # PyTorch pads both sides alike, and LiteRT's own padding does not
            pad = [kernel.shape[-1] // 2] * 2
            x = graph.op("PAD", x, graph.constant([[0, 0], pad, pad, [0, 0]], "int32"))
        settings: dict[str, Any] = {"padding": int(stride > 1), "strideW": stride, "strideH": stride}
        if name.endswith("conv_dw"):
            operator, order = "DEPTHWISE_CONV_2D", (1, 2, 3, 0)
            settings |= {"options": "DepthwiseConv2DOptions", "depthMultiplier": 1}
        else:
            operator, order = "CONV_2D", (0, 2, 3, 1)
            settings |= {"options": "Conv2DOptions"}
        x = graph.op(operator, x, graph.half(kernel.transpose(order)), graph.constant(bias), **settings)
        return graph.op(activation, x) if activation else x

    def mean(self, x: int) -> int:
        return self.graph.op(
            "MEAN", x, self.graph.constant([1, 2], "int32"), options="ReducerOptions", keepDims=True
        )

    def excited(self, x: int, block: str) -> int:
        graph = self.graph
        if f"{block}.se.conv_reduce.weight" not in self.weights:
            return x
        gate = self.convolution(self.mean(x), f"{block}.se.conv_reduce", activation="RELU")
        gate = graph.op(
            "RELU6", graph.add(self.convolution(gate, f"{block}.se.conv_expand"), graph.constant([3]))
        )
        return graph.mul(x, graph.mul(gate, graph.constant([1 / 6])))

    def network(self) -> int:
        x = self.graph.reshape(self.graph.input, [-1, SIDE, SIDE, 1])
        x = self.convolution(x, "conv_stem", "bn1", "HARD_SWISH", 2)
        x = self.convolution(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", "RELU", 2)
        x = self.convolution(self.excited(x, "blocks.0.0"), "blocks.0.0.conv_pw", "blocks.0.0.bn2")
        for stage, (count, stride, activation) in STAGES.items():
            for index in range(count):
                block = f"blocks.{stage}.{index}"
                y = self.convolution(x, f"{block}.conv_pw", f"{block}.bn1", activation)
                y = self.convolution(
                    y, f"{block}.conv_dw", f"{block}.bn2", activation, 1 if index else stride
                )
                y = self.convolution(self.excited(y, block), f"{block}.conv_pwl", f"{block}.bn3")
                x = self.graph.add(x, y) if index else y
        x = self.convolution(x, "blocks.5.0.conv", "blocks.5.0.bn1", "HARD_SWISH")
        return self.graph.reshape(self.mean(x), [-1, WIDTH])


def main() -> None:
    converter = Converter(load_file(hf_hub_download(f"timm/{DEFINITION['network']}", "model.safetensors")))
    output = converter.network()
    # The known answer comes from LiteRT's other engine, XNNPACK; fightcam runs the built-in kernels.
    pattern = np.sin(np.arange(SIDE * SIDE, dtype=np.float32) ** 1.3 / 50)[None]
    engine = Interpreter(model_content=converter.graph.serialise(output, {}))
    engine.allocate_tensors()
    engine.set_tensor(converter.graph.input, pattern)
    engine.invoke()
    card = Card(kind="appearance", features=DEFINITION, labels=[])
    model = build_model(converter.graph, output, card, (pattern, engine.get_tensor(output)))
    save_model(model, Path(__file__).parents[2] / "models" / "appearance.tflite")


if __name__ == "__main__":
    main()
