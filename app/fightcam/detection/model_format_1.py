"""Reads the verifier of a model of format 1 in today's terms. Nothing else has changed since that format.

Such a model has two heads, `full` and `light`. The full one is used.
"""

import re
from typing import Any

VERIFIER = {"network": "microsoft/xclip-base-patch32", "version": 1}
"""All that the card of such a model says of its verifier."""

EMBEDDER: dict[str, Any] = {
    "network": "xclip",
    "weights": "microsoft/xclip-base-patch32, 8 bits",
    "frames": 8,
    "side": 224,
    "crop_to_box": 1.5,
    "least_crop": 0.28,
    "follows_box": False,
    "output": "video",
}
SHARES = "head_full_shares"
"""The array with the shares of the prompts and of the motion stage's margin."""

_RULE = {"every_s": 1.0, "averages": [([1.0], -0.2), ([0.6, 0.4], 0.0)]}


def verifier_card(prompts: float, motion: float) -> dict[str, Any]:
    return {"embedder": EMBEDDER, "rule": _RULE, "shares": {"prompts": prompts, "motion": motion}}


def array_name(name: str) -> str | None:
    """Today's name for an array of format 1; None for those of the light head."""
    if "_light_" in name:
        return None
    return re.sub(r"(head|lesson)_full_", r"\1_", name).replace("reference_full_", "reference_looks_")
