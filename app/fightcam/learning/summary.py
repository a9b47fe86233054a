"""A proposal as the JSON object of `calibrate`, for recordings and for a running camera alike."""

from typing import Any

from fightcam.learning.clusters import corners_of
from fightcam.learning.proposal import needed_days
from fightcam.learning.site_model import SiteModel


def summary(site: SiteModel, per_week: float, scored_s: float) -> dict[str, Any]:
    proposal = site.proposal(per_week)
    before, after = proposal.trade(site.threshold), proposal.trade(proposal.threshold)
    lowest = min(site.threshold, proposal.threshold)
    return {
        "threshold": proposal.threshold,
        "too_short": proposal.too_short,
        "too_lively": proposal.too_lively,
        "floor": site.floor,
        "hours": round(scored_s / 3600, 4),
        "busy_hours": round(24 * site.activity.days, 4),
        "needed_hours": 24 * needed_days(per_week),
        "alarms": after.alarms,
        "expected_per_day": None
        if proposal.too_short
        else [round(rate / 7, 3) for rate in proposal.expected],
        "present_threshold": site.threshold,
        "present_alarms": before.alarms,
        "reference_fights": {"total": site.references.total, "before": before.caught, "after": after.caught},
        "found": [
            {
                "file": peak.name,
                "time_s": round(peak.time_s, 1),
                "score": round(peak.score, 4),
                "outlier": peak in proposal.outliers,
            }
            for peak in site.peaks
            if peak.counts and peak.label != "fight" and peak.score >= lowest
        ],
        "ignore": proposal.ignore and corners_of(proposal.ignore),
    }
