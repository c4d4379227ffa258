"""How bright each row of a frame is compared with a reference picture, from a few hundred pixels."""

from typing import NamedTuple

import numpy as np

from ...core.image import Image
from ...core.jit import kernel
from .pictures import grey_level

BANDS, PROBES_PER_BAND = 24, 15
MIN_GAIN = 0.1
"""In less of the reference's light than this, nothing is looked for."""
BLACK_FLOOR = 16
"""A floor of fewer 8-bit grey levels shows too little of a change in the light, so there the animals must show it."""
LEEWAY, TRIMS = 1.15, (0.25, 4.0)
"""An animal's contrast changes by this factor with its posture and place. What it can correct is bounded."""


class Light(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    """Of the probes, for each of `rows`."""
    reference: np.ndarray
    """The probes' luma above black."""
    black: float
    level: float
    trim: np.ndarray
    """One factor on every gain; see `follow`."""

    @classmethod
    def of(cls, image: Image, gain: float = 1.0) -> "Light":
        """Take as the reference a picture in which the light is `gain`."""
        size, black = image.format, image.format.zero_levels[0]
        rows = np.linspace(0, size.height - 1, BANDS + 2)[1:-1].astype(np.int64)
        stagger = (0.618 * np.arange(BANDS) % 1)[:, None]
        columns = ((np.arange(PROBES_PER_BAND) + stagger) * size.width / PROBES_PER_BAND).astype(np.int64)
        reference = np.maximum(image.planes[0][rows[:, None], columns] - black, 0) / gain
        return cls(rows, columns, reference, black, grey_level(image) / gain, np.ones(1))

    @property
    def is_blind(self) -> bool:
        return bool(np.median(self.reference) < BLACK_FLOOR * self.level)

    def follow(self, brightness: float) -> None:
        """Go half of the way to the gain at which the animals, now this many times as bright, are as they were."""
        excess = brightness / min(max(brightness, 1 / LEEWAY), LEEWAY)
        self.trim[0] = min(max(self.trim[0] * excess**0.5, TRIMS[0]), TRIMS[1])

    def gains(self, image: Image) -> tuple[np.ndarray, float]:
        """The gain of each row, and that of the whole frame, which is 0 if the frame is blank or dark."""
        return _gains(image.buffers[0], self)


@kernel
def _gains(luma: np.ndarray, light: Light) -> tuple[np.ndarray, float]:
    """Mains flicker lights the rows of a rolling shutter unequally, so each band of rows has its own gain. A band
    departs from the whole frame's only as far as four fifths of its probes agree, which no animal can bring about."""
    ratios, middles = np.empty((BANDS, PROBES_PER_BAND)), np.empty(BANDS)
    pedestal = 4 * light.level  # Keeps the ratio of two nearly black pixels near 1.
    lowest, highest, unlike = np.inf, -np.inf, 0
    for band in range(BANDS):
        for probe in range(PROBES_PER_BAND):
            value = max(luma[light.rows[band], light.columns[band, probe]] - light.black, 0.0)
            ratios[band, probe] = (value + pedestal) / (light.reference[band, probe] + pedestal)
            lowest, highest = min(lowest, value), max(highest, value)
            unlike += abs(value - light.reference[band, probe]) > 3 * light.level
    # Sorted by a fixed network, because the branches of any other sort are mispredicted on noise.
    for sweep in range(PROBES_PER_BAND):
        for probe in range(sweep % 2, PROBES_PER_BAND - 1, 2):
            for band in range(BANDS):
                left, right = ratios[band, probe], ratios[band, probe + 1]
                ratios[band, probe], ratios[band, probe + 1] = min(left, right), max(left, right)
    for band in range(BANDS):
        middles[band] = ratios[band, PROBES_PER_BAND // 2]
    overall, trim = np.median(middles), light.trim[0]
    for band in range(BANDS):
        middles[band] = trim * max(min(max(overall, ratios[band, 2]), ratios[band, PROBES_PER_BAND - 3]), MIN_GAIN)
    gains = np.empty(len(luma), np.float32)
    gains[: light.rows[0]], gains[light.rows[-1] :] = middles[0], middles[-1]
    for band in range(BANDS - 1):
        top, bottom = light.rows[band], light.rows[band + 1]
        slope = (middles[band + 1] - middles[band]) / max(bottom - top, 1)
        for y in range(top, bottom):
            gains[y] = middles[band] + slope * (y - top)
    was_flat = light.reference.max() - light.reference.min() <= light.level
    is_blank = highest == lowest and unlike > ratios.size // 4 and not was_flat
    return gains, 0.0 if is_blank or overall < MIN_GAIN else trim * overall
