"""Fetches the published weights from huggingface.co."""

from pathlib import Path

from huggingface_hub import get_session, hf_hub_url
from huggingface_hub.utils import httpx

from fightcam.detection.verifier.xclip.shapes import REPOSITORY
from fightcam.errors import NetworkError
from fightcam.files import sha256_of
from fightcam.progress import with_progress

REVISION = "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963"
SHA256 = "abf286e8cdd0612761c3e42d3a55eca998382dfa67a04a0f3fdcdfa4f150cdbb"
BYTES = 786_414_772

_CHUNK = 1 << 20
_TIMEOUT = httpx.Timeout(120, connect=10)


def download(path: Path) -> None:
    """Downloads the weights, going on from what `path` holds. `hf_hub_download` starts over after a kill."""
    path.touch()
    resumed = path.stat().st_size > 0
    while (held := path.stat().st_size) < BYTES:
        try:
            _append(path)
        except httpx.HTTPError as error:
            if path.stat().st_size <= held:
                raise NetworkError(f"huggingface.co cannot be reached ({_cause(error)})") from error
        if path.stat().st_size <= held:
            break
    if sha256_of(path) != SHA256:
        path.unlink()
        if not resumed:
            raise NetworkError("the download does not match its checksum")
        download(path)  # a power cut may have spoilt the part that was kept


def _append(path: Path) -> None:
    url, held = hf_hub_url(REPOSITORY, "model.safetensors", revision=REVISION), path.stat().st_size
    with get_session().stream("GET", url, headers={"Range": f"bytes={held}-"}, timeout=_TIMEOUT) as reply:
        reply.raise_for_status()
        if reply.status_code != httpx.codes.PARTIAL_CONTENT:
            held = 0
        title = f"Downloading the video network ({(BYTES - held) / 1e6:.0f} MB)"
        with path.open("ab" if held else "wb") as file:
            for chunk in with_progress(reply.iter_bytes(_CHUNK), title, (BYTES - held) // _CHUNK + 1):
                file.write(chunk)
                if file.tell() > BYTES:
                    return


def _cause(error: Exception) -> str:
    """Describes a failure without its address, which may be a proxy's or carry a signature."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP status {error.response.status_code}"
    return str(error) or type(error).__name__
