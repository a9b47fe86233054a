"""The tile step in plain NumPy and double precision: the definition that every back end is held to.

native/tiles.h says what each measure means.
"""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fightcam.frames import Image
from fightcam.motion.native import lib
from fightcam.motion.tiles import Change

Doubles = NDArray[np.float64]
Spectra = NDArray[np.complex128]
"""[tile, bin]"""

CHANGE_FLOOR, NOISE_FACTOR, TEXTURE_SHARE, TEXTURED = 4, 3, 0.02, 30
POWER_FLOOR, MAX_GAIN, TINY = 0.25, 0.06, 1e-4
MAX_SHIFT, NEAR_LAG = 5, 3

_HANN = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(16) + 0.5) / 16)
WINDOW = np.outer(_HANN, _HANN)
# Half of a disc of frequencies; the other half mirrors it.
_BINS = [(y, x) for y in range(7) for x in range(-6, 7) if (y, x) > (0, 0) and x * x + y * y <= 40]
KY, KX = np.array(_BINS).T
RADIUS2 = KX**2 + KY**2
RADIANS_PER_PIXEL = 2 * np.pi / 16 * np.array([KX, KY])


def pyramid(picture: Image) -> list[Doubles]:
    levels = [picture.astype(float)]
    while len(levels) < lib.FC_LEVELS:
        fine = levels[-1]
        levels.append((fine[::2, ::2] + fine[::2, 1::2] + fine[1::2, ::2] + fine[1::2, 1::2] + 2) // 4)
    return levels


def tiles_by_level(picture: Image) -> list[Doubles]:
    return [sliding_window_view(level, (16, 16))[::8, ::8].reshape(-1, 16, 16) for level in pyramid(picture)]


def spectra(tiles: Doubles) -> Spectra:
    """Scaled so that the power summed over the bins is a variance."""
    means = np.sum(tiles * WINDOW, axis=(1, 2), keepdims=True) / WINDOW.sum()
    return np.fft.fft2((tiles - means) * WINDOW)[:, KY, KX] * np.sqrt(2 / 256 / np.sum(WINDOW**2))


def measure_ratio(before: Spectra, now: Spectra, out: Doubles) -> None:
    p, q = abs(before) ** 2, abs(now) ** 2
    log_ratio = np.log2((q + POWER_FLOOR) / (p + POWER_FLOOR))
    out[lib.FC_TEXTURE] = np.sqrt(np.sum(p + q, axis=1) / 2)
    out[lib.FC_RATIO_LOW] = abs(log_ratio[:, RADIUS2 <= 10]).mean(axis=1)
    out[lib.FC_RATIO_HIGH] = abs(log_ratio[:, RADIUS2 > 10]).mean(axis=1)
    out[lib.FC_ELLIPSE] = abs(np.mean(log_ratio * (KX + 1j * KY) ** 2 / RADIUS2, axis=1))


def difference_without_gain(before: Spectra, now: Spectra) -> Spectra:
    joint = np.sum(abs(now + before) ** 2, axis=1) + TINY
    growth = np.sum(abs(now) ** 2 - abs(before) ** 2, axis=1) / joint
    return now - before - growth.clip(-MAX_GAIN, MAX_GAIN)[:, None] * (now + before)


def measure_difference(difference: Spectra, mean: Spectra, out: Doubles) -> None:
    power = abs(difference) ** 2
    change, fine = power.sum(axis=1) + TINY, power @ RADIUS2 + TINY
    streak = power @ (KX + 1j * KY) ** 2 / fine
    out[lib.FC_CHANGE] = np.sqrt(change)
    out[lib.FC_FINENESS] = fine / change / 40
    out[lib.FC_STREAK_X], out[lib.FC_STREAK_Y] = streak.real, streak.imag

    # A small drift d changes a spectrum by -i (frequency . d) times itself: damped least squares finds d.
    normal = np.einsum("tk,ik,jk->tij", abs(mean) ** 2, RADIANS_PER_PIXEL, RADIANS_PER_PIXEL)
    normal += 0.1 * np.eye(2)
    normal += 0.02 * np.trace(normal, axis1=1, axis2=2)[:, None, None] * np.eye(2)
    pull = (mean * difference.conj()).imag @ RADIANS_PER_PIXEL.T
    drift = np.linalg.solve(normal, pull[..., None])[..., 0]
    out[lib.FC_DRIFT_X], out[lib.FC_DRIFT_Y] = drift.T
    out[lib.FC_EXPLAINED] = np.sum(drift * pull, axis=1) / change


def whitened(difference: Spectra) -> Spectra:
    trace = difference / (abs(difference) ** 2 + POWER_FLOOR) ** 0.25
    return trace / np.sqrt(np.sum(abs(trace) ** 2, axis=1, keepdims=True) + TINY)


def measure_shift(earlier: Spectra, trace: Spectra, out: Doubles) -> None:
    centre = MAX_SHIFT + 1
    dy, dx = np.mgrid[-centre : centre + 1, -centre : centre + 1]
    waves = np.exp(2j * np.pi / 16 * (KX[:, None, None] * dx + KY[:, None, None] * dy))
    correlation = np.tensordot(trace * earlier.conj(), waves, 1).real
    side = 2 * MAX_SHIFT + 1
    y, x = np.add(np.divmod(correlation[:, 1:-1, 1:-1].reshape(-1, side * side).argmax(axis=1), side), 1)
    tile = np.arange(len(trace))
    peak = correlation[tile, y, x]

    def vertex(left: Doubles, right: Doubles) -> Doubles:
        return np.clip((right - left) / (2 * np.maximum(2 * peak - left - right, TINY)), -0.5, 0.5)

    out[lib.FC_FOLLOWED] = 1
    out[lib.FC_SHIFT_X] = x - centre + vertex(correlation[tile, y, x - 1], correlation[tile, y, x + 1])
    out[lib.FC_SHIFT_Y] = y - centre + vertex(correlation[tile, y - 1, x], correlation[tile, y + 1, x])
    out[lib.FC_COHERENCE] = peak
    out[lib.FC_PERSISTENCE] = correlation[:, centre, centre]


def likeness(before: Image, now: Image) -> float:
    """The added variance makes two blank pictures alike."""
    (aa, ab), (_, bb) = np.cov([pyramid(picture)[-1].ravel() for picture in (before, now)], bias=True) + 4
    return float(ab / np.sqrt(aa * bb))


class ReferenceTileStep:
    """Used like TileStep."""

    def __init__(self) -> None:
        self._history: deque[Doubles] = deque(maxlen=lib.FC_HISTORY)
        self._traces: Spectra | None = None

    def compare(self, before: Image, now: Image) -> Change:
        levels = tiles_by_level(now)
        level = np.repeat(range(len(levels)), [len(tiles) for tiles in levels])
        self._before, self._now = np.concatenate(tiles_by_level(before)), np.concatenate(levels)
        texture = self._now[:, 4:12, 4:12].var(axis=(1, 2))
        change = (self._now - self._before)[:, 4:12, 4:12].var(axis=(1, 2))

        finest = level == 0
        noise = NOISE_FACTOR * min(int(np.quantile(change[finest], 0.25, method="inverted_cdf")), 127)
        stirred = (change > CHANGE_FLOOR) & (change > TEXTURE_SHARE * texture)
        self._moving = stirred & (change > noise / 2**level)
        textured = finest & (texture > TEXTURED + noise)
        return Change(
            moving=stirred[textured].mean() if textured.any() else 0.0,
            changed=stirred[finest].mean(),
            energy=change[self._moving].sum(),
            likeness=likeness(before, now),
        )

    def measure(self) -> Doubles:
        out = np.zeros((lib.FC_MEASURES, len(self._now)))
        before, now = spectra(self._before), spectra(self._now)
        difference = difference_without_gain(before, now)
        measure_ratio(before, now, out)
        measure_difference(difference, (before + now) / 2, out)

        traces = whitened(difference) * self._moving[:, None]
        if self._traces is not None:
            measure_shift(self._traces, traces, out)
            out[lib.FC_FOLLOWED : lib.FC_PERSISTENCE + 1] *= self._traces.any(axis=1)
        self._traces = traces

        # Before the first picture, the scene counts as having stood still.
        if not self._history:
            self._history.extend([self._before] * lib.FC_HISTORY)
        step, *lags = (abs(self._now - past).mean(axis=(1, 2)) for past in (self._before, *self._history))
        out[lib.FC_AWAY_STEP] = step
        out[lib.FC_AWAY_NEAR], out[lib.FC_AWAY_FAR] = lags[NEAR_LAG - 1], lags[-1]
        out[lib.FC_AWAY_LEAST] = np.min(lags[NEAR_LAG - 1 :], axis=0)
        self._history.appendleft(self._now)
        return (out * self._moving).T
