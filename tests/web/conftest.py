import pytest

from support.page import PageCamera


@pytest.fixture
def camera(tmp_path):
    with PageCamera(tmp_path).running() as camera:
        yield camera
