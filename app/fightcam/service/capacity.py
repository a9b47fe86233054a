"""Measures what detection costs on this computer, and so how many cameras it can carry."""

import os
import time
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import av
import numpy as np

from fightcam.camera.reader import LiveDetector
from fightcam.config.schema import MAX_CAMERAS
from fightcam.evidence.disks import MEGABYTE
from fightcam.motion.sampler import resized
from fightcam.sources.demo import FPS, demo_frames

STREAM = "640x360 at 20 frames a second"

_SHAPE, _RATE_HZ = (360, 640), 20
_TIMED_S = 6
_USABLE = 0.5  # of the cores; the rest is for looks, recording and the page
_FIRST_MB, _EACH_MB = 330, 23  # with the system's own; see docs/speed.md


class Capacity(NamedTuple):
    cameras: int
    limit: str
    """What there is too little of for one more."""


def detection_share(detector: LiveDetector) -> float:
    """The share of one core that the motion stage takes, among walkers."""
    busy_s = 0.0
    for frame in islice(demo_frames(), 0, _TIMED_S * FPS, FPS // 10):
        started_s = time.thread_time()
        detector.push(frame)
        busy_s += time.thread_time() - started_s
    return busy_s / _TIMED_S


def capacity(detection: float) -> Capacity:
    """How many cameras with a `STREAM` fit, if detection takes this share of a core for each."""
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / MEGABYTE
    limits = {
        "fightcam's own limit": MAX_CAMERAS,
        "its processor": int(_USABLE * len(os.sched_getaffinity(0)) / (detection + _decoding_share())),
        "its memory": max(int((memory_mb - _FIRST_MB) / _EACH_MB), 0) + 1,
    }
    limit = min(limits, key=limits.__getitem__)
    return Capacity(limits[limit], limit)


def _decoding_share() -> float:
    """The share of one core that decoding a noisy stream of 1 Mbit/s takes."""
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.height, encoder.width = _SHAPE
    encoder.pix_fmt, encoder.time_base, encoder.bit_rate = "yuv420p", Fraction(1, _RATE_HZ), 1_000_000
    encoder.options, decoder.thread_count = {"preset": "superfast", "tune": "zerolatency"}, 1
    rng, busy_s = np.random.default_rng(0), 0.0
    for frame in islice(demo_frames(), _RATE_HZ):
        noisy = (resized(frame.gray, _SHAPE) * 0.9 + rng.integers(0, 12, _SHAPE)).astype(np.uint8)
        for packet in encoder.encode(av.VideoFrame.from_ndarray(noisy, "gray").reformat(format="yuv420p")):
            started_s = time.thread_time()
            decoder.decode(packet)
            busy_s += time.thread_time() - started_s
    return busy_s
