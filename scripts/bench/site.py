"""Backup, restore, the audit log and TLS, on a new site and on a full one, each beside a plain baseline."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import requests

from fightcam.evidence.audit import MAX_ENTRIES
from support.history import add_events
from support.page import PASSWORD, PageCamera
from support.waiting import free_port, wait_for

SITES = {"new": (10, 2, 10), "full": (100_000, 200, MAX_ENTRIES)}
"""Events, stored files and audit entries."""

FILE_BYTES = 2_500_000  # as large as a clip; random, so it cannot be compressed


def timed_s(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time on the wall clock."""
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - started_s)
    return statistics.median(times_s)


def command_s(*command: object) -> float:
    return timed_s(lambda: subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL))


def fill(camera: PageCamera, events: int, files: int, entries: int) -> None:
    store, step = camera.service.store, timedelta(minutes=5)
    wait_for(lambda: store.database.exists and store.media.exists() and store.recent() == [])
    starts = add_events(store, events, datetime.now(UTC) - events * step, step, [(-1.25, 0.125)] * 150)
    for start in starts[-files:]:
        (store.media / f"{start.id}.jpg").write_bytes(os.urandom(FILE_BYTES))
    with store.database.transaction() as db:
        db.executemany(
            "INSERT INTO audit VALUES (NULL, 0, 'staff', '::1', 'door', 'snoozed')", [()] * entries
        )


def time_backup(camera: PageCamera, folder: Path) -> None:
    fightcam, file = (sys.executable, "-m", "fightcam"), folder / "backup.zip"
    os.sync()
    backup_s = command_s(*fightcam, "backup", file, "--clips", "--config", camera.path)
    (folder / "card").mkdir()
    restore_s = command_s(*fightcam, "restore", file, "--config", folder / "card/fightcam.yaml")
    copy_s = command_s("sh", "-c", 'tar -cC "$0" store | tee "$0/copy" | sha256sum && sync', folder)
    print(
        f"  {file.stat().st_size / 1e6:.0f} MB: backup {backup_s:.1f} s, restore {restore_s:.1f} s; ", end=""
    )
    print(f"tar with sha256sum {copy_s:.1f} s")


def time_page(camera: PageCamera, url: str) -> None:
    with requests.Session() as owner:
        owner.trust_env, owner.verify = False, str(camera.service.config.storage.path / "tls.pem")
        owner.post(f"{url}login", data={"password": PASSWORD})

        def get_ms(path: str, **headers: str) -> float:
            return 1000 * timed_s(lambda: owner.get(url + path, headers=headers).raise_for_status(), 30)

        file = f"api/events/{camera.service.store.recent(1)[0].id}/snapshot"
        print(
            f"  {url.partition(':')[0]}: the audit log {get_ms('api/audit'):.1f} ms, "
            f"with a new connection {get_ms('api/audit', Connection='close'):.1f} ms; "
            f"a file of {FILE_BYTES / 1e6:g} MB {get_ms(file):.1f} ms"
        )


def main() -> None:
    for name, sizes in SITES.items():
        with tempfile.TemporaryDirectory() as folder:
            camera, port = PageCamera(Path(folder)), free_port()
            camera.edit("web:", f"web:\n  tls_port: {port}")
            with camera.running():
                print("a {} site: {} events, {} files, {} audit entries".format(name, *sizes))
                fill(camera, *sizes)
                time_backup(camera, Path(folder))
                wait_for(lambda: camera.service.fingerprint, 60)  # noqa: B023 (it is called at once)
                for url in (camera.url, f"https://127.0.0.1:{port}/"):
                    time_page(camera, url)


if __name__ == "__main__":
    main()
