"""fightcam events"""

import csv
import json
import sys
from pathlib import Path
from typing import Any

import click

from fightcam.cli.camera_options import config_option
from fightcam.config.loader import load_config
from fightcam.config.schema import Config
from fightcam.evidence.export import export_marked
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.progress import with_progress

_COLUMNS = (
    *("id", "camera", "time", "duration_s", "score", "threshold", "box", "zone", "reason", "label"),
    *("test", "simulated", "clock_synced", "snapshot", "clip", "acknowledged"),
)


@click.command()
@config_option
@click.option("--last", type=click.IntRange(1, 10**6), help="Only the newest N.  [default: all]", metavar="N")
@click.option("--json", "form", flag_value="json", help="One JSON object a line.")
@click.option("--csv", "form", flag_value="csv", help="CSV, for a spreadsheet.")
@click.option(
    "--export",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the marked clips to fight/ and normal/ in this folder, for fightcam train.",
)
def command(config_path: Path | None, last: int | None, form: str | None, folder: Path | None) -> None:
    """List stored events, oldest first, or export their marked clips."""
    store = EventStore.of(load_config(config_path, strict=False) if config_path else Config())
    events = store.oldest_first(last)
    if folder is not None:
        marked = [event for event in events if event.label and event.clip]
        for path in export_marked(with_progress(marked, "Exporting", len(marked)), folder):
            click.echo(path)
        if not marked:
            click.echo("No marked event has a clip. Mark events on the web page.", err=True)
    elif form == "json":
        for event in events:
            click.echo(json.dumps(_record(event)))
    elif form == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerow(_COLUMNS)
        writer.writerows(map(_cell, _record(event).values()) for event in events)
    else:
        line = None
        for line in map(_line, events):
            click.echo(line)
        if line is None:
            click.echo(f"No events in {store.path}.", err=True)


def _record(event: StoredEvent) -> dict[str, Any]:
    """The fight's start time, with its highest score."""
    fields = event.latest.model_dump(mode="json")
    fields |= event.start.model_dump(mode="json", include={"time", "clock_synced"})
    fields |= {"label": event.label, "snapshot": event.snapshot, "clip": event.clip}
    fields["acknowledged"] = event.acknowledged and event.acknowledged.isoformat(timespec="seconds")
    return {name: str(fields[name]) if isinstance(fields[name], Path) else fields[name] for name in _COLUMNS}


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _line(event: StoredEvent) -> str:
    latest = event.latest
    if latest.duration_s is not None:
        length = f"{latest.duration_s:.1f} s"
    else:
        length = "cut off" if event.end else "ongoing"
    notes = [
        latest.zone and repr(latest.zone),
        event.label,
        event.acknowledged and f"acknowledged at {event.acknowledged.astimezone():%H:%M:%S}",
        latest.test and "test",
        latest.simulated and "simulated",
        event.clip and "clip",
        not event.start.clock_synced and "clock not synchronised",
    ]
    when = f"{event.start.time.astimezone():%Y-%m-%d %H:%M:%S}"
    remarks = ", ".join(str(note) for note in notes if note)
    return f"{event.id}  {when}  {latest.camera}  {length:>8}  score {latest.score:.2f}  {remarks}".rstrip()
