"""Many stored events, quickly."""

import json
from datetime import timedelta

from fightcam.events import Event, new_event_id


def add_events(store, count, first_time, step=timedelta(minutes=10), trace=()):
    """Cameras and zones take turns. Returns the starts."""
    starts = []
    for index in range(count):
        time, camera, zone = (
            first_time + index * step,
            ("door", "yard")[index % 2],
            (None, "bar", "gate")[index % 3],
        )
        starts.append(
            Event(
                id=new_event_id(time),
                event_type="fight_start",
                camera=camera,
                time=time,
                score=0.9,
                zone=zone,
            )
        )
    with store.database.transaction() as db:
        db.executemany(
            "INSERT INTO events "
            "(id, started, ended, stored_at_s, start_s, alert_s, trace, time_s, camera, zone) "
            "VALUES (?, ?, ?, 0, 0, 0, ?, ?, ?, ?)",
            (
                (
                    one.id,
                    one.model_dump_json(),
                    one.interrupted().model_dump_json(),
                    json.dumps(trace),
                    one.time.timestamp(),
                    one.camera,
                    one.zone,
                )
                for one in starts
            ),
        )
    return starts
