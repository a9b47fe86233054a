"""The Review view: finding stored events, marking them and deleting them."""

from dataclasses import replace
from datetime import tzinfo
from typing import Annotated, Any

from flask import Blueprint, abort, g, request
from pydantic import BaseModel, Field

from fightcam.config.schema import Config
from fightcam.evidence.event_media import EventMedia
from fightcam.evidence.retention import goes_if_marked
from fightcam.evidence.selection import MarkFilter, Selection, span_of
from fightcam.evidence.store import StoredEvent
from fightcam.learning.peaks import Label
from fightcam.service.supervisor import Service
from fightcam.web.bodies import asked_event, audit, read_body, read_query

_PAGE = 24
_MAX_LISTED = 240
_MARKING = {
    "fight": "marked as a fight",
    "false_alarm": "marked as a false alarm",
    None: "cleared the mark of",
}

_Number = Annotated[int, Field(ge=0, lt=2**63)]


class _Query(BaseModel):
    source: str | None = None
    """The camera whose events are listed. The query's `camera` is the one that Live and Tune show."""

    zone: str | None = None
    mark: MarkFilter | None = None
    until: str | None = None
    before: _Number | None = None
    down_to: _Number | None = None
    """The oldest event that the page lists already. It gets all from there on, so its list has no gap."""

    def selection(self, config: Config) -> Selection:
        until_s = span_of(self.until, self.time_zone(config))[1] if self.until else None
        return Selection(self.source, self.zone, self.mark, until_s=until_s, before_number=self.before)

    def time_zone(self, config: Config) -> tzinfo | None:
        return config.of_event(self.source or "").time_zone


class _Mark(BaseModel):
    label: Label | None
    confirmed: bool = False


def review_routes(service: Service) -> Blueprint:
    routes = Blueprint("review", __name__, url_prefix="/api")

    def is_unanswered(event_id: str) -> bool:
        return any(one.id == event_id for one in service.answers.unanswered())

    @routes.get("/events")
    def events() -> dict[str, Any]:
        store, config, query = service.store, service.config, read_query(_Query)
        store.require_folder()
        selection = query.selection(config)
        found = (
            store.recent(_MAX_LISTED, replace(selection, first_number=query.down_to)) if query.down_to else []
        )
        if len(found) < _PAGE:
            found = store.recent(_PAGE, selection)
        marked = store.ids(Selection(mark="marked"))
        return {
            "events": [_summary(event, config) for event in found],
            "more": bool(found and store.recent(1, replace(selection, before_number=found[-1].number))),
            "most": _MAX_LISTED,
            "marked_clips": sum(bool(store.find_media(event_id, ".mp4")) for event_id in marked),
            "recording": config.records,
        }

    @routes.get("/calendar")
    def calendar() -> dict[str, Any]:
        store, config, query = service.store, service.config, read_query(_Query)
        days = store.days(replace(query.selection(config), until_s=None), query.time_zone(config))
        cameras_and_zones = store.cameras_and_zones()
        return {
            "days": [(day.isoformat(), count) for day, count in sorted(days.items(), reverse=True)],
            "cameras": sorted({camera for camera, _ in cameras_and_zones}),
            "zones": sorted(
                {zone for camera, zone in cameras_and_zones if zone and query.source in (None, camera)}
            ),
        }

    @routes.get("/events/<event_id>")
    def event(event_id: str) -> dict[str, Any]:
        found = asked_event(service, event_id)
        begins = EventMedia(found, service.config).begins.isoformat()
        more = {
            "trace": service.store.trace(event_id),
            "begins": begins,
            "unanswered": is_unanswered(event_id),
        }
        return _summary(found, service.config) | more

    @routes.post("/events/<event_id>/acknowledge")
    def acknowledge(event_id: str) -> dict[str, Any]:
        if not is_unanswered(event_id):  # these need no working disk
            asked_event(service, event_id)
        service.acknowledge(event_id)
        audit(service, f"acknowledged {event_id}")
        return {}

    @routes.put("/events/<event_id>/label")
    def mark(event_id: str) -> Any:
        new, old, store = read_body(_Mark), asked_event(service, event_id), service.store
        if old.start.test:
            abort(409, "A test alarm cannot be marked.")
        if g.role == "staff" and old.label not in (None, new.label) and new.label != "fight":
            abort(403, "Only the owner may take a mark back.")
        weaker = old.label not in (None, new.label) and not new.confirmed
        # One place is left for the next event, whose end is when the list is pruned.
        if weaker and event_id in store.surplus(service.config.storage.max_events - 1, (event_id, new.label)):
            return {
                "confirm": "The list is full, and only its mark keeps this event. Without it, it is deleted."
            }
        if weaker and goes_if_marked(store, service.config.evidence, event_id, new.label):
            return {
                "confirm": "Only its mark keeps this clip. Without it, the clip and snapshot are deleted."
            }
        store.mark(event_id, new.label)
        audit(service, _MARKING[new.label], old)
        if new.label:
            service.answers.dismiss(event_id)
        service.learner.refresh()
        return event(event_id)

    @routes.delete("/events/<event_id>")
    @routes.delete("/events/<event_id>/pictures")
    def delete(event_id: str) -> dict[str, Any]:
        found, only_pictures = asked_event(service, event_id), request.path.endswith("/pictures")
        service.delete(found, only_pictures)
        what = (
            "the pictures of"
            if only_pictures
            else "the marked fight"
            if found.label == "fight"
            else "the event"
        )
        audit(service, f"deleted {what}", found)
        service.learner.refresh()
        return {}

    return routes


def _summary(event: StoredEvent, config: Config) -> dict[str, Any]:
    """What the page lists of an event. Times are the site's, wherever the phone is."""
    media = EventMedia(event, config)
    return {
        "id": event.id,
        "number": event.number,
        "time": media.alerted.isoformat(),
        **event.start.model_dump(include={"camera", "threshold", "test", "simulated", "clock_synced"}),
        **event.latest.model_dump(include={"score", "zone", "duration_s"}),
        "ended": event.end is not None,
        "label": event.label,
        "acknowledged": event.acknowledged
        and event.acknowledged.astimezone(media.alerted.tzinfo).isoformat(),
        "found": event.provenance.found,
        "snapshot": event.snapshot is not None,
        "clip": event.clip_state,
        "cut": event.clip and event.provenance.why_cut,
    }
