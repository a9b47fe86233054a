"""Builds LiteRT graphs directly, so that no TensorFlow is needed. A tensor is named by its index."""

from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import ArrayLike, NDArray

_TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "float16": schema.TensorType.FLOAT16,
    "int8": schema.TensorType.INT8,
    "int32": schema.TensorType.INT32,
    "bool": schema.TensorType.BOOL,
}
_BUFFER_ALIGNMENT = 16
_ROOM_FOR_THE_GRAPH = 4 << 20


class Graph:
    """A function of one float32 tensor, `input`, whose first dimension is the batch."""

    def __init__(self, *input_shape: int) -> None:
        self._buffers: list[Any] = [_AlignedBuffer(b"")]
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[int] = []
        self.input = self._tensor([1, *input_shape], "float32")
        self._inputs = [self.input]

    def index_input(self, length: int) -> int:
        """Adds a further input to the graph: a row of int32."""
        self._inputs.append(self._tensor([length], "int32"))
        return self._inputs[-1]

    def constant(self, values: ArrayLike, dtype: str = "float32") -> int:
        array = np.asarray(values, dtype)
        self._buffers.append(_AlignedBuffer(array.tobytes()))
        return self._tensor(array.shape, dtype, len(self._buffers) - 1)

    def indices(self, values: ArrayLike) -> int:
        """An int32 constant."""
        return self.constant(values, "int32")

    def half(self, values: ArrayLike) -> int:
        """A float32 constant that is stored in 16 bits."""
        return self.op("DEQUANTIZE", self.constant(values, "float16"))

    def op(self, name: str, *inputs: int, dtype: str = "float32", options: str = "", **settings: Any) -> int:
        """Adds any builtin operator. `options` names its table in the schema, and `settings` fill it."""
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
        """Sums along `axis`, which stays with length 1."""
        return self.op("SUM", x, self.indices([axis]), options="ReducerOptions", keepDims=True)

    def mean(self, x: int, axis: int) -> int:
        """Averages along `axis`, which stays with length 1."""
        return self.op("MEAN", x, self.indices([axis]), options="ReducerOptions", keepDims=True)

    def product(self, a: int, b: int, transposed: bool = False) -> int:
        """a @ b over the last two dimensions; a @ b.T if `transposed`."""
        return self.op("BATCH_MATMUL", a, b, options="BatchMatMulOptions", adjY=transposed)

    def gather(self, x: int, indices: int, axis: int) -> int:
        """The entries of `x` along `axis` that the int32 tensor `indices` names."""
        return self.op("GATHER", x, indices, options="GatherOptions", axis=axis)

    def part(self, x: int, axis: int, start: int, stop: int) -> int:
        """A slice of a tensor with three dimensions. It keeps the other two whole, even after resizing."""
        whole = 0b111 ^ (1 << axis)
        bounds = (self.indices(np.eye(3)[axis] * bound) for bound in (start, stop))
        settings: dict[str, Any] = {"options": "StridedSliceOptions", "beginMask": whole, "endMask": whole}
        return self.op("STRIDED_SLICE", x, *bounds, self.indices([1, 1, 1]), **settings)

    def reshape(self, x: int, shape: Sequence[int]) -> int:
        return self.op("RESHAPE", x, self.indices(shape))

    def concatenate(self, tensors: Sequence[int], axis: int = 1) -> int:
        return self.op("CONCATENATION", *tensors, options="ConcatenationOptions", axis=axis)

    def greater(self, a: int, b: int) -> int:
        """1.0 where a > b, otherwise 0.0."""
        return self.op("CAST", self.op("GREATER", a, b, dtype="bool"))

    def largest(self, x: int, count: int) -> int:
        """The `count` largest values of each row, largest first."""
        values = self.op("TOPK_V2", x, self.indices(count))
        self._operators[-1].outputs.append(self._tensor([], "int32"))
        return values

    def sigmoid(self, x: int) -> int:
        return self.op("LOGISTIC", x)

    def serialise(self, output: int, metadata: Mapping[str, bytes]) -> bytes:
        self._write_shapes_in(model_content=self._pack(output, {}))
        return self._pack(output, metadata)

    def _write_shapes_in(self, **model: Any) -> None:
        """Records every tensor's shape. Without them, XNNPACK leaves the graph to slower code."""
        interpreter = Interpreter(
            **model, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        )
        interpreter.allocate_tensors()
        for details in interpreter.get_tensor_details():
            if details["index"] < len(self._tensors):
                self._tensors[details["index"]].shape = details["shape"].tolist()

    def _pack(self, output: int, metadata: Mapping[str, bytes]) -> bytes:
        model = schema.ModelT(
            version=3,
            description="fightcam",
            operatorCodes=[
                schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
                for code in self._codes
            ],
            subgraphs=[
                schema.SubGraphT(
                    tensors=self._tensors, inputs=self._inputs, outputs=[output], operators=self._operators
                )
            ],
            buffers=[*self._buffers, *map(_AlignedBuffer, metadata.values())],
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


class LargeGraph(Graph):
    """A graph whose weights are streamed into `file`, so that they are never all in memory."""

    def __init__(self, file: BinaryIO, *input_shape: int) -> None:
        super().__init__(*input_shape)
        self._file = file
        file.seek(_ROOM_FOR_THE_GRAPH)

    def quantised_dense(self, x: int, weights: NDArray[Any], bias: ArrayLike | None = None) -> int:
        """Like `dense`, with eight-bit weights. Each row of `x` is rounded to eight bits as it arrives."""
        scales = (np.maximum(np.abs(weights).max(axis=1), 1e-9) / 127).astype(np.float32)
        rounded = np.rint(weights / scales[:, None]).astype(np.int8)
        self._file.seek(-self._file.tell() % _BUFFER_ALIGNMENT, 1)
        self._buffers.append(schema.BufferT(offset=self._file.tell(), size=rounded.size))
        self._file.write(rounded.tobytes())
        stored = self._tensor(rounded.shape, "int8", len(self._buffers) - 1)
        self._tensors[stored].quantization = schema.QuantizationParametersT(
            scale=scales, zeroPoint=np.zeros(len(scales), np.int64)
        )
        offsets = -1 if bias is None else self.constant(bias)
        settings: dict[str, Any] = {"keepNumDims": True, "asymmetricQuantizeInputs": True}
        return self.op("FULLY_CONNECTED", x, stored, offsets, options="FullyConnectedOptions", **settings)

    def finish(self, output: int) -> None:
        self._write_graph(output)
        self._write_shapes_in(model_path=self._file.name)
        self._write_graph(output)

    def _write_graph(self, output: int) -> None:
        packed = self._pack(output, {})
        assert len(packed) <= _ROOM_FOR_THE_GRAPH
        self._file.seek(0)
        self._file.write(packed)
        self._file.flush()


class _AlignedBuffer:
    """A buffer with the alignment that the schema asks for, which its generated packer does not give."""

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
