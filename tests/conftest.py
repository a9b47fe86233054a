import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from fightcam.detection import verifier
from fightcam.detection.verifier.xclip.weights import fetch
from support.browsing import SCREENS
from support.clock import SkippingClock, timeline
from support.waiting import free_port

verifier.__path__.append(str(Path(__file__).parent / "support" / "embedders"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """More than one for each core, as the tests against a stream or a browser mostly wait."""
    return 2 * len(os.sched_getaffinity(0)) + 1


def pytest_configure(config):
    """The workers fill the cores, so pools of threads and processes within them would only cost time."""
    if config.getoption("numprocesses", None):
        os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")


@pytest.fixture(scope="session")
def data_dir():
    """Real footage: the folder named by FIGHTCAM_DATA, or data/. It may not be redistributed."""
    folder = Path(os.environ.get("FIGHTCAM_DATA") or Path(__file__).parents[1] / "data")
    if not (folder / "clips.csv").is_file():
        pytest.skip("no real footage; see docs/training.md")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """All but the video network, which is downloaded once, into the user's own cache."""
    network = fetch()
    cache = tmp_path_factory.mktemp("cache")
    (cache / "fightcam").mkdir()
    (cache / "fightcam" / "network").symlink_to(network.parent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        yield


@pytest.fixture(autouse=True)
def _skipping_time(monkeypatch):
    monkeypatch.setattr("fightcam.cli.commands.test_alarm.Clock", SkippingClock)
    timeline.forget_threads()
    with timeline.skipping():
        yield


@pytest.fixture
def no_network(tmp_path, monkeypatch):
    """A new machine without internet: for the commands that a test starts, the hub is a closed local port."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty-cache"))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def own_network():
    """Moves the test, and what it starts, into a new network namespace. Gives its address."""
    libc, new_network, address = ctypes.CDLL(None), 0x40000000, "192.0.2.10"
    with Path("/proc/thread-self/ns/net").open() as outer:
        if libc.unshare(new_network):
            pytest.skip("making a network namespace takes root")
        try:
            links = (
                "link add own type veth peer name far",
                *(f"link set {one} up" for one in ("lo", "own", "far")),
            )
            for command in (*links, f"address add {address}/24 dev own"):
                subprocess.run(["ip", *command.split()], check=True)
            yield address
        finally:
            assert libc.setns(outer.fileno(), new_network) == 0


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def screen():
    return "phone"


@pytest.fixture
def check_layout(screen):
    """Set FIGHTCAM_SCREENSHOTS to a folder to keep a picture of each."""

    def check_layout(page, name):
        assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["viewport"]["width"]
        for dialog in page.locator("dialog[open]").all():
            assert dialog.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
        if folder := os.environ.get("FIGHTCAM_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{screen}-{name}.png")

    return check_layout
