"""How much of a simulated drift does ``drift = "dots"`` leave, and what does it add to none?

python -m benchmarks.drift
"""

import numpy as np

from gaze_platform.gaze.drift import estimate_drift
from tests.support.drifting import PX_PER_DEG, SHAPES, simulated

SESSIONS = 200


def errors_deg(shape: str, ignored: float, corrected: bool) -> str:
    """The mean over sessions of a session's mean error, and the worst session's."""
    errors = []
    for seed in range(SESSIONS):
        trials, true = simulated(shape, seed, ignored)
        found = estimate_drift(trials).offset_px / PX_PER_DEG if corrected else 0
        errors.append(np.hypot(*(found - true).T).mean())
    return f"{np.mean(errors):.2f}° ({np.max(errors):.2f}°)"


def main() -> None:
    print("| Simulated drift | Uncorrected | Corrected | With a fifth of the dots ignored |")
    print("|---|--:|--:|--:|")
    for shape in SHAPES:
        cells = (errors_deg(shape, *how) for how in ((0, False), (0, True), (0.2, True)))
        print(f"| {shape} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
