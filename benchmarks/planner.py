"""The planner's interval, predicted from a third of a real study, against that of the whole.

python -m benchmarks.planner STUDY...

Each study must have been run. The rung is that of ``people`` beyond position, fitted anew on each
of ten seeded thirds of the images.
"""

import sys
from pathlib import Path

import numpy as np

from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.study import open_study
from gaze_platform.metrics.bits.groups import WHOLE, mean_of
from gaze_platform.metrics.bits.planning import planner
from gaze_platform.metrics.bits.rungs import reference_bits
from gaze_platform.metrics.bits.views import Views
from gaze_platform.metrics.pooled import read_bits
from gaze_platform.metrics.variants import STUDY
from gaze_platform.steps.judging import as_pooled


def width_ratios(root: Path, thirds: int = 10) -> np.ndarray:
    """For each third, its predicted width as a share of the true one."""
    with open_study(root) as study:
        names = ("pooled_gaze", "session_quality", "image_regions")
        store = OutputStore(study)
        pooled = as_pooled(*map(store.tables, names))
        people = read_bits(store.tables("reference_bits")["bits"])["people"]
        views = pooled.views[STUDY]
        whole = mean_of(views, WHOLE.bits(people["position"]))
    ratios = []
    for seed in range(thirds):
        chosen = np.random.default_rng(seed).permutation(whole.images)[: whole.images // 3]
        part = views.where(np.isin(views.image, chosen))
        part = Views(part.rows.reset_index(drop=True), part.parts)
        bits = WHOLE.bits(reference_bits(part, {})["people"]["position"])
        plan = planner(part, bits, mean_of(part, bits))
        ratios.append(plan.predict(whole.images, whole.subjects)[0] / whole.margin())
    return np.array(ratios)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        found = width_ratios(Path(folder))
        within = (abs(found - 1) <= 0.3).sum()
        print(f"{folder}: median {np.median(found):.2f}, {found.min():.2f} to {found.max():.2f}")
        print(f"{within} of {len(found)} are within 30%")
