import pytest
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.metadata import read_metadata
from fightcam.detection.model import Model, shipped_model_path
from fightcam.errors import ModelError


@pytest.mark.parametrize("name", ["fight", "appearance", "phases", "shots"])
def test_it_reads_what_the_generated_reader_does(name):
    content = shipped_model_path(name).read_bytes()
    model = schema.ModelT.InitFromPackedBuf(content)
    expected = {entry.name.decode(): bytes(model.buffers[entry.buffer].data) for entry in model.metadata}
    assert {key: bytes(value) for key, value in read_metadata(content).items()} == expected != {}


@given(st.floats(0, 0.95))
def test_a_file_that_is_cut_short_is_refused(share):
    content = shipped_model_path("phases").read_bytes()
    with pytest.raises(ModelError, match="damaged"):
        Model(content[: int(share * len(content))], "cut")
