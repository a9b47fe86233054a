"""How long the Review view's questions take with the most events that the store may hold."""

import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fightcam.web.access import Access
from fightcam.web.app import create_app
from support.history import add_events
from support.page import PASSWORD, PageCamera
from support.waiting import wait_for

COUNT = 100_000
QUESTIONS = ("events", "events?until=2026-01-03T22:00", "events?source=yard&zone=bar&mark=fight", "calendar")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, PageCamera(Path(folder)).running() as camera:
        store = camera.service.store
        wait_for(lambda: store.database.exists and camera.service.store.recent() == [])
        add_events(
            store, COUNT, datetime(2026, 1, 1, tzinfo=UTC), timedelta(minutes=5), [(-1.25, 0.125)] * 150
        )
        owner = create_app(camera.service, Access(PASSWORD)).test_client()
        owner.post("/login", data={"password": PASSWORD})
        for question in QUESTIONS:
            started_s = time.thread_time()
            status = owner.get(f"/api/{question}").status_code
            print(f"{question}: status {status}, {1000 * (time.thread_time() - started_s):.0f} ms of CPU")


if __name__ == "__main__":
    main()
