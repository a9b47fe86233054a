"""Keeps a camera's threshold at its budget of false alarms, or advises the owner to change it."""

import logging

from fightcam.camera.budget import Advice, Move, OwnThreshold
from fightcam.camera.camera import Camera
from fightcam.evidence.peak_store import PeakStore
from fightcam.learning.proposal import Proposal
from fightcam.learning.site_model import SiteModel
from fightcam.outputs.messages import Notice
from fightcam.outputs.notifier import Notifier
from fightcam.service.camera_site import model_in_force

log = logging.getLogger(__name__)

_PLAINLY_MORE = 1.1  # times the reference fights that are caught now
_FEWEST_DAYS = 2


def keep_budget(camera: Camera, store: PeakStore, notifier: Notifier) -> None:
    """Moves the threshold, at most once a day, if the camera keeps a budget; and sends advice that is new."""
    own, site, status = camera.own_threshold, model_in_force(camera, store), camera.status()
    if own != camera.own_threshold:  # the scorer or the settings have changed meanwhile
        return
    keeps = camera.config.detection.false_alarms_per_week is not None
    if keeps and status.threshold_source != "command":
        _move(camera, own, site, store.today())
    proposal = site.proposal(camera.budget.per_week)
    advice = _advice(site, proposal, keeps)
    if advice and advice not in camera.budget.advised and notifier.reaches(status.name, "advice"):
        camera.update_budget(advised=camera.budget.advised | {advice})
        title, detail = _in_words(advice, site, proposal)
        notifier.post_notice(Notice("advice", status.name, f"{status.name} {title}", detail))


def _move(camera: Camera, own: OwnThreshold, site: SiteModel, today: int) -> None:
    if own.rests(today):
        return
    if (threshold := site.next_threshold(camera.budget.per_week)) != own.value:
        move = Move(time=camera.clock.now(), before=own.value, after=threshold)
        camera.update_budget(own=own.moved(move, today))
        log.info("%s moved its threshold from %g to %g", camera.config.name, move.before, move.after)


def _advice(site: SiteModel, proposal: Proposal, keeps: bool) -> Advice | None:
    if keeps:
        return "lively" if proposal.too_lively and not proposal.too_short else None
    alerts, days = _unwanted_alerts(site)
    if alerts > days > _FEWEST_DAYS:
        return "noisy"
    now, proposed = proposal.trade(proposal.present), proposal.trade(proposal.threshold)
    return "timid" if proposed.caught > _PLAINLY_MORE * now.caught else None


def _unwanted_alerts(site: SiteModel) -> tuple[int, int]:
    """The alerts that nobody has marked as fights and that would still be raised, and in how many days."""
    alerts = sum(peak.counts and peak.event_id is not None and peak.label != "fight" for peak in site.alarms)
    return alerts, site.activity.span_days


def _in_words(advice: Advice, site: SiteModel, proposal: Proposal) -> tuple[str, str]:
    if advice == "lively":
        return "is too lively for its budget", (
            "A threshold that is high enough would miss too many fights. Mark the false alarms, or ignore "
            "the area that they come from. Learn has the details."
        )
    if advice == "noisy":
        return "raises many alerts", (
            "It raised {} in {} days that nobody has marked as fights. Mark them under Review, and see the "
            "proposal under Learn.".format(*_unwanted_alerts(site))
        )
    return "could catch more fights", (
        f"It has been quiet enough for a threshold of {proposal.threshold:g} in place of "
        f"{proposal.present:g}. See the proposal under Learn."
    )
