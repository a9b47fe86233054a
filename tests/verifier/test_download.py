"""Against a hub on loopback, whose file is a few megabytes of noise."""

import hashlib
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from fightcam.detection.verifier.xclip import download, weights
from fightcam.errors import NetworkError
from support.waiting import wait_for

CONTENT = np.random.default_rng(0).bytes(5 << 20)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "0" * 40, "ETag": "1", "Content-Length": len(CONTENT)}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        hub = self.server
        wanted = self.headers.get("Range", "bytes=0-")
        start = int(wanted.removeprefix("bytes=").rstrip("-")) if hub.takes_ranges else 0
        hub.starts.append(start)
        allowed = hub.allowances.pop(0) if hub.allowances else len(CONTENT)
        self.send_response(503 if not allowed else 206 if hub.takes_ranges else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        self.wfile.write(hub.content[start:][:allowed])
        hub.may_hang_up.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.allowances, server.starts, server.takes_ranges = CONTENT, [], [], True
        monkeypatch.setattr(
            download, "hf_hub_url", lambda *_, **__: f"http://127.0.0.1:{server.server_port}/"
        )
        monkeypatch.setattr(download, "BYTES", len(CONTENT))
        monkeypatch.setattr(download, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        server.may_hang_up = threading.Event()
        server.may_hang_up.set()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_hang_up.set()
        server.shutdown()


def test_an_interrupted_download_goes_on_where_it_stopped(hub, tmp_path):
    hub.allowances = [2 << 20, 1 << 20, 0]
    with pytest.raises(NetworkError, match="HTTP status 503"):
        download.download(tmp_path / "part")
    download.download(tmp_path / "part")
    assert (tmp_path / "part").read_bytes() == CONTENT
    assert hub.starts == [0, 2 << 20, 3 << 20, 3 << 20]


def test_the_hubs_own_downloader_starts_over_so_ours_is_needed(hub, tmp_path):
    """Once this fails, hf_hub_download can take the place of download.py."""
    endpoint = f"http://127.0.0.1:{hub.server_port}"
    hub.allowances = [2 << 20]
    hub.may_hang_up.clear()
    command = (
        "from huggingface_hub import constants, hf_hub_download; constants.DOWNLOAD_CHUNK_SIZE = 1 << 20; "
        f"hf_hub_download('a/b', 'c', endpoint='{endpoint}', local_dir='.')"
    )
    with subprocess.Popen([sys.executable, "-c", command], cwd=tmp_path) as first:
        wait_for(lambda: any(part.stat().st_size for part in tmp_path.rglob("*.incomplete")))
        first.kill()
    hub.may_hang_up.set()
    path = hf_hub_download("a/b", "c", endpoint=endpoint, local_dir=tmp_path)
    assert Path(path).read_bytes() == CONTENT and hub.starts == [0, 0]


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_part_that_a_power_cut_spoilt_is_fetched_again(hub, tmp_path, takes_ranges):
    hub.takes_ranges = takes_ranges
    (tmp_path / "part").write_bytes(bytes(1 << 20))
    download.download(tmp_path / "part")
    assert (tmp_path / "part").read_bytes() == CONTENT


def test_other_weights_are_refused_and_not_kept(hub, tmp_path):
    hub.content = CONTENT[::-1]
    with pytest.raises(NetworkError, match="checksum"):
        download.download(tmp_path / "part")
    assert not (tmp_path / "part").exists()


def test_it_is_fetched_once_and_again_only_if_damaged(hub, monkeypatch):
    monkeypatch.setattr(
        "fightcam.detection.verifier.xclip.conversion.convert", lambda _, path: path.write_text("all")
    )
    path = weights.fetch()
    assert (weights.fetch(), hub.starts) == (path, [0])
    assert not path.with_name(weights.DOWNLOAD_NAME).exists()
    path.write_text("al")
    (superseded := path.with_name("xclip-0.tflite")).touch()
    assert weights.whole_file() is None
    assert weights.fetch().read_text() == "all" and not superseded.exists()


def test_a_service_that_cannot_write_to_the_installers_folder_fetches_into_its_own(
    hub, monkeypatch, tmp_path
):
    monkeypatch.setattr("fightcam.detection.verifier.xclip.conversion.convert", lambda _, path: path.touch())
    (shared := tmp_path / "installed/share/fightcam/network").mkdir(parents=True)
    monkeypatch.setattr("sys.prefix", str(tmp_path / "installed"))
    with monkeypatch.context() as read_only:
        read_only.setattr("os.access", lambda *_: False)
        own = weights.fetch()
    assert own == weights.whole_file() and own.is_relative_to(tmp_path / "fightcam")
    assert weights.fetch().parent == shared
