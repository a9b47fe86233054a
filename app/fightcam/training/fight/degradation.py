"""A look as a poor camera might have given it, so that the head learns to ignore grain and rain."""

import zlib
from dataclasses import replace

import cv2
import numpy as np

from fightcam.detection.assessment import ANALYSIS_HZ
from fightcam.detection.verifier.candidates import Look
from fightcam.frames import Box, Frame, Image
from fightcam.training.nuisances import bands, darkness, rain


def degraded(look: Look) -> Image:
    """A look's pictures, shifted and mirrored; then coarse and compressed, or gray under a nuisance.

    The last frame seeds the choices.
    """
    rng = np.random.default_rng(zlib.crc32(look.frames[-1].gray.tobytes()))
    scale, shift = 2 ** rng.uniform(-0.4, 0.5), rng.normal(0, 0.1, 2) * look.candidate.box[2:]

    def moved(box: Box) -> Box:
        size = np.array(box[2:])
        return Box(*(box[:2] + shift + (1 - scale) * size / 2), *(scale * size))

    off = replace(
        look.candidate, box=moved(look.candidate.box), boxes=tuple(map(moved, look.candidate.boxes))
    )
    pictures = look._replace(candidate=off).pictures()
    pictures, side = np.ascontiguousarray(pictures[:, :, ::-1]), pictures.shape[1]
    choice = rng.choice(4, p=[0.35, 0.3, 0.2, 0.15])
    if choice == 0:
        coarse, quality = round(2 ** rng.uniform(5.6, 7.2)), int(rng.integers(25, 80))
        small = (cv2.resize(picture, (coarse, coarse), interpolation=cv2.INTER_AREA) for picture in pictures)
        packed = (cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for picture in small)
        unpacked = (np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)) for data in packed)
        return np.array(
            [cv2.resize(picture, (side, side), interpolation=cv2.INTER_CUBIC) for picture in unpacked]
        )
    frames = (
        Frame(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8), index / ANALYSIS_HZ)
        for index, picture in enumerate(pictures)
    )
    nuisance = (rain, bands, darkness)[choice - 1]
    return np.array([frame.bgr() for frame in nuisance(frames, rng, rng.uniform(0.4, 1))])
