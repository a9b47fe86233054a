"""Draws what the detector sees onto a picture: motion heat, the alert's box and the score."""

from collections.abc import Sequence

import cv2
import numpy as np

from fightcam.detection.assessment import Assessment
from fightcam.frames import Box, Floats, Image, Polygon
from fightcam.video.masks import paint_masks

_RED, _AMBER, _GREEN, _WHITE = (68, 68, 240), (40, 180, 250), (130, 200, 70), (245, 245, 245)
_HEAT_OPACITY = 0.45
_COOL, _HOT = np.array([60, 225, 255]), np.array([20, 80, 255])
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_overlay(
    bgr: Image,
    heat: Floats | None,
    assessment: Assessment | None,
    threshold: float,
    alerting: bool,
    masks: Sequence[Polygon] = (),
) -> Image:
    """Draws on `bgr` and returns it. `heat` is a grid of any size, from 0 to 1, over the whole picture."""
    scale = max(0.6, max(bgr.shape[:2]) / 640)
    if heat is not None and heat.any():
        _draw_heat(bgr, heat)
    if assessment and alerting and assessment.box and (assessment.look or assessment.score >= threshold):
        _draw_box(bgr, assessment.box, scale)
    paint_masks(bgr, masks)
    if assessment is not None:
        _draw_score(bgr, assessment, threshold, alerting, scale)
    return bgr


def with_caption(bgr: Image, text: str) -> Image:
    """A new picture, with a strip below, so that the text hides nothing."""
    width = bgr.shape[1]
    scale = min(width / 900, 0.96 * width / cv2.getTextSize(text, _FONT, 1, 1)[0][0])
    strip = np.zeros((2 * round(22 * scale) + 2, width, 3), np.uint8)
    corner = (round(0.02 * width), round(32 * scale))
    cv2.putText(strip, text, corner, _FONT, scale, _WHITE, max(1, round(1.5 * scale)), cv2.LINE_AA)
    return np.vstack([bgr, strip])


def _draw_heat(bgr: Image, heat: Floats) -> None:
    """Blends heat in. Opacity is worked out on the small grid, leaving a product and a sum a pixel."""
    size = (bgr.shape[1], bgr.shape[0])
    levels = heat.clip(0, 1)[..., None]
    opacity = _HEAT_OPACITY * levels
    tint = (opacity * (_COOL + levels * (_HOT - _COOL))).astype(np.uint8)
    kept = (255 * (1 - opacity)).astype(np.uint8).repeat(3, axis=2)
    dimmed = cv2.multiply(bgr, cv2.resize(kept, size), scale=1 / 255)
    bgr[:] = cv2.add(dimmed, cv2.resize(tint, size), dst=dimmed)


def _draw_box(bgr: Image, box: Box, scale: float) -> None:
    height, width = bgr.shape[:2]
    top_left = (round(box.x * width), round(box.y * height))
    bottom_right = (round((box.x + box.width) * width) - 1, round((box.y + box.height) * height) - 1)
    cv2.rectangle(bgr, top_left, bottom_right, _RED, max(2, round(2 * scale)), cv2.LINE_AA)


def _draw_score(bgr: Image, assessment: Assessment, threshold: float, alerting: bool, scale: float) -> None:
    def at(x: float, y: float) -> tuple[int, int]:
        return round(x * scale), round(y * scale)

    (left, top), (right, bottom) = at(8, 8), at(138, 48)
    bgr[top:bottom, left:right] //= 4
    label = f"{'FIGHT' if alerting else 'score'} {assessment.score:.2f}" if assessment.ready else "warming up"
    cv2.putText(bgr, label, at(16, 28), _FONT, 0.55 * scale, _WHITE, round(scale), cv2.LINE_AA)
    colour = _RED if alerting else _AMBER if assessment.score >= threshold else _GREEN
    start, length = 16, 114
    cv2.rectangle(bgr, at(start, 36), at(start + length, 40), (90, 90, 90), -1)
    cv2.rectangle(bgr, at(start, 36), at(start + length * assessment.score, 40), colour, -1)
    cv2.line(
        bgr, at(start + length * threshold, 33), at(start + length * threshold, 43), _WHITE, round(scale)
    )
