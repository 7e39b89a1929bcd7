"""The planner's interval, predicted from a third of a real study, against that of the whole.

python -m benchmarks.planner STUDY...

Each study must have been run. The bits are those of ``people`` beyond position, fitted anew on each
of ten seeded thirds of the images.
"""

import sys
from pathlib import Path

import numpy as np

from gaze_platform.analyses.bits.comparisons import reference_bits
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.analyses.bits.planning import planner
from gaze_platform.analyses.bits.stored import read_bits
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.study import open_study
from gaze_platform.metrics.lattice import TrialMaps
from gaze_platform.steps.trial_maps import as_study_gaze


def width_ratios(root: Path, thirds: int = 10) -> np.ndarray:
    """For each third, its predicted width as a share of the true one."""
    with open_study(root) as study:
        store = OutputStore(study)
        people = read_bits(store.tables("reference_bits"))["people"]
        views = as_study_gaze(store.tables("trial_maps")).trials
        whole = estimate(views, WHOLE.bits(people["position"]))
    ratios = []
    for seed in range(thirds):
        chosen = np.random.default_rng(seed).permutation(whole.images)[: whole.images // 3]
        part = views.where(np.isin(views.image, chosen))
        part = TrialMaps(part.rows.reset_index(drop=True), part.parts)
        bits = WHOLE.bits(reference_bits(part, {})["people"]["position"])
        plan = planner(part, bits, estimate(part, bits))
        ratios.append(plan.predict(whole.images, whole.subjects)[0] / whole.margin())
    return np.array(ratios)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        found = width_ratios(Path(folder))
        within = (abs(found - 1) <= 0.3).sum()
        print(f"{folder}: median {np.median(found):.2f}, {found.min():.2f} to {found.max():.2f}")
        print(f"{within} of {len(found)} are within 30%")
