"""Builds LiteRT graphs directly, so that no TensorFlow is needed. A tensor is named by its index."""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import ArrayLike

_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "float16": schema.TensorType.FLOAT16,
    "int32": schema.TensorType.INT32,
    "bool": schema.TensorType.BOOL,
}
_BUFFER_ALIGNMENT = 16


class Graph:
    """A function of one float32 tensor, `input`, whose first dimension is the batch."""

    def __init__(self, *input_shape: int) -> None:
        self._buffers = [b""]
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[int] = []
        self.input = self._tensor([1, *input_shape], "float32")

    def constant(self, values: ArrayLike, dtype: str = "float32") -> int:
        array = np.asarray(values, dtype)
        self._buffers.append(array.tobytes())
        return self._tensor(array.shape, dtype, len(self._buffers) - 1)

    def half(self, values: ArrayLike) -> int:
        """A float32 constant that is stored in 16 bits."""
        return self.op("DEQUANTIZE", self.constant(values, "float16"))

    def op(self, name: str, *inputs: int, dtype: str = "float32", options: str = "", **settings: Any) -> int:
        """Any builtin operator. `options` names its table in the schema, and `settings` fill it."""
        code = getattr(schema.BuiltinOperator, name)
        if code not in self._codes:
            self._codes.append(code)
        output = self._tensor([], dtype)  # `serialise` fills in the shapes
        operator = schema.OperatorT(
            opcodeIndex=self._codes.index(code), inputs=list(inputs), outputs=[output]
        )
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")(**settings)
        self._operators.append(operator)
        return output

    def add(self, a: int, b: int) -> int:
        return self.op("ADD", a, b, options="AddOptions")

    def sub(self, a: int, b: int) -> int:
        return self.op("SUB", a, b, options="SubOptions")

    def mul(self, a: int, b: int) -> int:
        return self.op("MUL", a, b, options="MulOptions")

    def dense(self, x: int, weights: int, bias: ArrayLike | None = None) -> int:
        """x @ weights.T + bias, for a weights tensor [outputs, inputs]."""
        offsets = -1 if bias is None else self.constant(bias)
        return self.op("FULLY_CONNECTED", x, weights, offsets, options="FullyConnectedOptions")

    def sum(self, x: int, axis: int) -> int:
        """Keeps the summed dimension, with length 1."""
        return self.op("SUM", x, self.constant([axis], "int32"), options="ReducerOptions", keepDims=True)

    def columns(self, x: int, indices: ArrayLike) -> int:
        return self.op("GATHER", x, self.constant(indices, "int32"), options="GatherOptions", axis=1)

    def reshape(self, x: int, shape: Sequence[int]) -> int:
        return self.op("RESHAPE", x, self.constant(shape, "int32"))

    def concatenate(self, tensors: Sequence[int]) -> int:
        return self.op("CONCATENATION", *tensors, options="ConcatenationOptions", axis=1)

    def greater(self, a: int, b: int) -> int:
        """1.0 where a > b, otherwise 0.0."""
        return self.op("CAST", self.op("GREATER", a, b, dtype="bool"))

    def largest(self, x: int, count: int) -> int:
        """The `count` largest values of each row, largest first."""
        values = self.op("TOPK_V2", x, self.constant(count, "int32"))
        self._operators[-1].outputs.append(self._tensor([], "int32"))
        return values

    def sigmoid(self, x: int) -> int:
        return self.op("LOGISTIC", x)

    def serialise(self, output: int, metadata: Mapping[str, bytes]) -> bytes:
        """Every tensor gets its shape written in, without which XNNPACK leaves the graph to slower code."""
        interpreter = Interpreter(
            model_content=self._pack(output, {}),
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        for details in interpreter.get_tensor_details():
            if details["index"] < len(self._tensors):
                self._tensors[details["index"]].shape = details["shape"].tolist()
        return self._pack(output, metadata)

    def _pack(self, output: int, metadata: Mapping[str, bytes]) -> bytes:
        contents = [*self._buffers, *metadata.values()]
        model = schema.ModelT(
            version=3,
            description="fightcam",
            operatorCodes=[
                schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
                for code in self._codes
            ],
            subgraphs=[
                schema.SubGraphT(
                    tensors=self._tensors, inputs=[self.input], outputs=[output], operators=self._operators
                )
            ],
            buffers=[_AlignedBuffer(content) for content in contents],
            metadata=[
                schema.MetadataT(name=name, buffer=index)
                for index, name in enumerate(metadata, len(self._buffers))
            ],
        )
        builder = flatbuffers.Builder(1024)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _tensor(self, shape: Sequence[int], dtype: str, buffer: int = 0) -> int:
        self._tensors.append(schema.TensorT(shape=list(shape), type=_TYPES[dtype], buffer=buffer))
        return len(self._tensors) - 1


class _AlignedBuffer:
    """The schema asks for aligned buffers, which its generated Python packer does not provide."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def Pack(self, builder: Any) -> int:
        data = None
        if self._content:
            builder.Prep(_BUFFER_ALIGNMENT, len(self._content))
            data = builder.CreateByteVector(self._content)
        schema.BufferStart(builder)
        if data is not None:
            schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)
