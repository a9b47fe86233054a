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
from fightcam.errors import FightcamError, OutputError
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.export import drop_stale_exports, export_marked
from fightcam.evidence.selection import MARK_FILTERS, MarkFilter, Selection, span_of
from fightcam.evidence.store import EventStore, StoredEvent
from fightcam.progress import with_progress
from fightcam.spreadsheets import as_cell

_COLUMNS = (
    *("id", "camera", "time", "duration_s", "score", "threshold", "box", "zone", "reason", "label"),
    *("test", "simulated", "clock_synced", "snapshot", "clip", "acknowledged"),
)


@click.command()
@config_option
@click.option("--last", type=click.IntRange(1, 10**6), help="Only the newest N.  [default: all]", metavar="N")
@click.option("--camera", help="Only this camera's.")
@click.option("--zone", help="Only those in this zone.")
@click.option("--mark", type=click.Choice(MARK_FILTERS), help="Only those with this mark.")
@click.option("--since", metavar="TIME", help="From this local day or time, such as '2026-03-05 22:30'.")
@click.option("--until", metavar="TIME", help="Up to the end of this local day or minute.")
@click.option("--days", "form", flag_value="days", help="Count them for each day.")
@click.option("--json", "form", flag_value="json", help="One JSON object a line.")
@click.option("--csv", "form", flag_value="csv", help="CSV, for a spreadsheet.")
@click.option(
    "--export",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the marked clips to fight/ and normal/ in this folder, for fightcam train.",
)
def command(
    config_path: Path | None,
    last: int | None,
    camera: str | None,
    zone: str | None,
    mark: MarkFilter | None,
    since: str | None,
    until: str | None,
    form: str | None,
    folder: Path | None,
) -> None:
    """List stored events, oldest first, or export their marked clips."""
    config = load_config(config_path, strict=False) if config_path else Config()
    store, local = EventStore.of(config), config.of_event(camera or "").time_zone
    try:
        store.require_folder()
    except OutputError as error:  # as before the camera's first start
        click.echo(f"warning: {error}", err=True)
    since_s, until_s = (
        span_of(since, local)[0] if since else None,
        span_of(until, local)[1] if until else None,
    )
    selection = Selection(camera, zone, mark, since_s, until_s)
    events = store.oldest_first(last, selection)
    if folder is not None:
        _export([event for event in events if event.label and event.clip], config, folder)
    elif form == "days":
        for day, count in sorted(store.days(selection, local).items()):
            click.echo(f"{day}  {count}")
    elif form == "json":
        for event in events:
            click.echo(json.dumps(_record(event)))
    elif form == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerow(_COLUMNS)
        writer.writerows(map(as_cell, _record(event).values()) for event in events)
    else:
        line = None
        for line in (_line(event, config) for event in events):
            click.echo(line)
        if line is None:
            click.echo(f"No {'' if selection == Selection() else 'such '}events in {store.path}.", err=True)


def _export(marked: list[StoredEvent], config: Config, folder: Path) -> None:
    drop_stale_exports(config, folder)
    if not marked:
        click.echo("No marked event has a clip. Mark events on the web page.", err=True)
    failed = False
    for event in with_progress(marked, "Exporting", len(marked)):
        try:
            click.echo(export_marked(EventMedia(event, config), folder))
        except FileExistsError as error:
            click.echo(f"warning: {error}", err=True)
        except FightcamError as error:
            click.echo(f"error: {event.id} was not exported. {error}", err=True)
            failed = True
    sys.exit(int(failed))


def _record(event: StoredEvent) -> dict[str, Any]:
    """The fields that are listed of an event: the fight's start time, with its highest score."""
    fields = event.latest.model_dump(mode="json")
    fields |= event.start.model_dump(mode="json", include={"time", "clock_synced"})
    fields |= {"label": event.label, "snapshot": event.snapshot, "clip": event.clip}
    fields["acknowledged"] = event.acknowledged and event.acknowledged.isoformat(timespec="seconds")
    return {name: str(fields[name]) if isinstance(fields[name], Path) else fields[name] for name in _COLUMNS}


def _line(event: StoredEvent, config: Config) -> str:
    latest, zone = event.latest, config.of_event(event.start.camera).time_zone
    if latest.duration_s is not None:
        length = f"{latest.duration_s:.1f} s"
    else:
        length = "cut off" if event.end else "ongoing"
    notes = [
        latest.zone and repr(latest.zone),
        event.label,
        event.acknowledged and f"acknowledged at {event.acknowledged.astimezone(zone):%H:%M:%S}",
        latest.test and "test",
        latest.simulated and "simulated",
        {"kept": "clip", "none": None}.get(event.clip_state, f"clip {event.clip_state}"),
        event.clip and event.provenance.why_cut and f"cut short: {event.provenance.why_cut}",
        not event.start.clock_synced and "clock not synchronised",
    ]
    when = f"{event.start.time.astimezone(zone):%Y-%m-%d %H:%M:%S}"
    remarks = ", ".join(str(note) for note in notes if note)
    return f"{event.id}  {when}  {latest.camera}  {length:>8}  score {latest.score:.2f}  {remarks}".rstrip()
