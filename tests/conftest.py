import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """Real footage: the folder named by FIGHTCAM_DATA, or data/. It may not be redistributed."""
    folder = Path(os.environ.get("FIGHTCAM_DATA") or Path(__file__).parents[1] / "data")
    if not (folder / "clips.csv").is_file():
        pytest.skip("no real footage; see docs/training.md")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
