"""Simulated dots, of sessions whose true drift is known."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.drift import OFFSETS

PX_PER_DEG = 40
SHAPES = {
    "none": lambda t: 0 * t,
    "steady, to 2°": lambda t: 2 * t,
    "ever faster, to 2°": lambda t: 2 * t**2,
    "a jump of 2° halfway": lambda t: 2.0 * (t > 0.5),
}


def simulated(shape, seed, ignored=0.0, count=50):
    """Trials, and their true drift in degrees. Eyes rest 0.3° beside a dot, on each axis."""
    chance = np.random.default_rng(seed)
    start_s, angle = np.cumsum(chance.uniform(3, 9, count)), chance.uniform(0, 2 * np.pi)
    size = SHAPES[shape]((start_s - start_s[0]) / np.ptp(start_s))
    true = np.outer(size, [np.cos(angle), np.sin(angle)])
    offsets = true + chance.normal(0, 0.3, (count, 2))
    away = chance.random(count) < ignored
    # Some subjects glance anywhere, and some always at the place of the answer.
    offsets[away] = chance.uniform(-3, 3, (away.sum(), 2)) if seed % 2 else (0, 2.5)
    return pd.DataFrame(offsets * PX_PER_DEG, columns=OFFSETS).assign(start_s=start_s), true
