"""The one model format: a LiteRT graph with a JSON card and named arrays in its metadata.

The graph maps float32 rows [n, inputs] to float32 rows [n, outputs]. Nothing in the file is executed
as Python. docs/training.md describes the card.
"""

import io
import struct
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ValidationError

from fightcam.detection import model_format_1
from fightcam.errors import ModelError
from fightcam.frames import Floats

FORMAT_VERSION = 2
CARD_KEY = "fightcam"
ARRAY_PREFIX = "fightcam/"
KNOWN_INPUTS = "known_inputs"
KNOWN_OUTPUTS = "known_outputs"
MAX_BYTES = 64 << 20

_KNOWN_TOLERANCE = 2e-3  # float32 sums differ a little between processors


class _Versioned(BaseModel):
    format_version: int


class Card(_Versioned):
    format_version: int = FORMAT_VERSION
    kind: str
    """The job: "fight", "phases" or "shots"."""

    features: dict[str, Any]
    """What the inputs mean. Whoever computes them must compare this with its own definition."""

    labels: list[str]
    threshold: float | None = None
    verifier: dict[str, Any] | None = None
    """The embedder, the cues and the evidence rule of a fight model's head, if it has one."""

    details: dict[str, Any] = {}


class Model:
    """A checked model. Use one per thread: the interpreter holds state."""

    def __init__(self, content: bytes, name: str = "model") -> None:
        self.content = content
        self.name = name
        try:
            self._metadata = _read_metadata(content)
            self.card = self._read_card()
            if self.card.format_version == 1 and self.card.verifier == model_format_1.VERIFIER:
                self._upgrade_verifier()
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._input = self._interpreter.get_input_details()[0]["index"]
            self._output = self._interpreter.get_output_details()[0]["index"]
            self._shape: tuple[int, ...] = ()
            answer = self.predict(self.array(KNOWN_INPUTS))
            agrees = np.allclose(answer, self.array(KNOWN_OUTPUTS), _KNOWN_TOLERANCE, _KNOWN_TOLERANCE)
        except (
            ValueError,
            TypeError,
            RuntimeError,
            IndexError,
            EOFError,
            AttributeError,
            struct.error,
        ) as error:
            raise ModelError(f"{name}: not a fightcam model, or damaged") from error
        if not agrees:
            raise ModelError(f"{name}: does not give its stored known answer, so it is damaged")

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, str]]:
        """Pickles the model as its bytes, so that a copy or a worker process gets its own interpreter."""
        return Model, (self.content, self.name)

    @property
    def threshold(self) -> float:
        if self.card.threshold is None:
            raise ModelError(f"{self.name}: has no default threshold")
        return self.card.threshold

    def predict(self, rows: ArrayLike) -> Floats:
        inputs = np.ascontiguousarray(rows, np.float32)
        if inputs.shape != self._shape:
            self._interpreter.resize_tensor_input(self._input, inputs.shape)
            self._interpreter.allocate_tensors()
            self._shape = inputs.shape
        self._interpreter.set_tensor(self._input, inputs)
        self._interpreter.invoke()
        return self._interpreter.get_tensor(self._output)

    @property
    def array_names(self) -> list[str]:
        return [name.removeprefix(ARRAY_PREFIX) for name in self._metadata if name.startswith(ARRAY_PREFIX)]

    def has_array(self, name: str) -> bool:
        return ARRAY_PREFIX + name in self._metadata

    def array(self, name: str) -> NDArray[Any]:
        if not self.has_array(name):
            raise ModelError(f"{self.name}: has no array named {name}")
        return np.load(io.BytesIO(self._metadata[ARRAY_PREFIX + name]), allow_pickle=False)

    def _upgrade_verifier(self) -> None:
        self.card.verifier = model_format_1.verifier_card(*self.array(model_format_1.SHARES).tolist())
        self._metadata = {
            new: content for old, content in self._metadata.items() if (new := model_format_1.array_name(old))
        }

    def _read_card(self) -> Card:
        if CARD_KEY not in self._metadata:
            raise ModelError(f"{self.name}: a LiteRT file, but not one made by fightcam train")
        text = bytes(self._metadata[CARD_KEY])
        try:
            version = _Versioned.model_validate_json(text).format_version
            if version > FORMAT_VERSION:
                raise ModelError(f"{self.name}: has model format {version}; upgrade fightcam to use it")
            return Card.model_validate_json(text)
        except ValidationError as error:
            raise ModelError(f"{self.name}: its model card is damaged") from error


def _read_metadata(content: bytes) -> dict[str, memoryview]:
    """A LiteRT file's metadata, by name."""
    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ValueError("no LiteRT identifier")
    model = schema.Model.GetRootAs(content)
    entries = map(model.Metadata, range(model.MetadataLength()))
    return {one.Name().decode(): memoryview(model.Buffers(one.Buffer()).DataAsNumpy()) for one in entries}


def shipped_model_path(name: str) -> Path:
    return Path(str(resources.files("fightcam.models") / f"{name}.tflite"))


def load_model(path: Path, kind: str) -> Model:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{path}: over the limit of {MAX_BYTES >> 20} MB for a model")
        model = Model(path.read_bytes(), str(path))
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    if model.card.kind != kind:
        raise ModelError(f"{path}: is a {model.card.kind} model, but a {kind} model is needed")
    return model


def is_fightcam_model(path: Path) -> bool:
    """Whether a file is a fightcam model, of any kind and version."""
    try:
        return path.stat().st_size <= MAX_BYTES and CARD_KEY in _read_metadata(path.read_bytes())
    except (ValueError, TypeError, IndexError, AttributeError, struct.error):
        return False
