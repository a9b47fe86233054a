import pytest
from hypothesis import given
from hypothesis import strategies as st

from fightcam.detection.model import Model, shipped_model_path
from fightcam.errors import ModelError


@given(st.floats(0, 0.95))
def test_a_file_that_is_cut_short_is_refused(share):
    content = shipped_model_path("phases").read_bytes()
    with pytest.raises(ModelError, match="damaged"):
        Model(content[: int(share * len(content))], "cut")
