import pytest

from support.builds import BUILDS, make_build


@pytest.fixture(scope="session", params=BUILDS)
def build(request, tmp_path_factory):
    return make_build(request.param, tmp_path_factory.getbasetemp())
