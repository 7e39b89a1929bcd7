"""A small simulated study that tests can change, and ways to run it in their own process."""

import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from expectations.validation import validate
from gaze_platform import read_results
from gaze_platform.cli import main
from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import plan
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.study import open_study
from gaze_platform.networks.gpu import Gpu
from gaze_platform.steps import STEPS

#: Two questions on each of three images. Each image is 400 × 300, with four boxes in a row.
QUESTIONS = [f"q{number}" for number in range(6)]
#: The two regions that a typical subject looks at, for each question.
LOOKS = {question: (number % 4, (number + 1) % 4) for number, question in enumerate(QUESTIONS)}
RATE_HZ, LOOK_SAMPLES = 100, 50
#: Off centre, and twice the size of the original.
LAYOUT = {
    "image_left_px": 100,
    "image_bottom_px": 50,
    "image_width_px": 800,
    "image_height_px": 600,
    "screen_width_px": 1920,
    "screen_height_px": 1080,
}
#: Tables that have more rows than a frozen study expects, with the column that tells those apart.
_MAY_GROW = {"checks": "check", "sensitivity": "value"}
_MAY_GROW |= dict.fromkeys(("map_scores", "mean_scores", "region_scores"), "model")
_SETTINGS = """\
format = 1
[stimuli]
questions = "questions.csv"
regions = "regions.csv"
[screen]
width_cm = 53
height_cm = 30
distance_cm = 60
[models.planted]
kind = "table"
path = "planted.csv"
"""


def session_tables(subject, looks=LOOKS, seed=0):
    """The trials and the gaze of a subject who looks at each listed region for half a second."""
    rng = np.random.default_rng(seed)
    trials, samples, start = [], [], 10.0
    for question, regions in looks.items():
        x = np.repeat([100 + 200 * region + 100 for region in regions], LOOK_SAMPLES)
        time_s = (start + np.arange(len(x)) / RATE_HZ).round(3)
        x, y = (x + rng.normal(0, 1, len(x))).round(2), rng.normal(730, 1, len(x)).round(2)
        samples.append(pd.DataFrame({"time_s": time_s, "x_px": x, "y_px": y}))
        shown = {"subject": subject, "question_id": question, "answer": "yes"}
        trials.append({**shown, "start_s": start, "end_s": time_s[-1], **LAYOUT})
        start = round(time_s[-1] + 0.5, 3)
    return pd.DataFrame(trials), pd.concat(samples, ignore_index=True)


@dataclass
class SmallStudy:
    root: Path

    @classmethod
    def make(cls, root, subjects=("a", "b", "c")):
        (root / "recordings").mkdir(parents=True)
        study = cls(root)
        study.configure()
        asked = [(q, f"i{n // 2}", f"Is it {q}?", "yes") for n, q in enumerate(QUESTIONS)]
        study.write("questions.csv", asked, "question_id image_id question answer")
        boxes = [
            (f"i{i}", x, 0, x + 100, 300, 400, 300) for i in range(3) for x in (0, 100, 200, 300)
        ]
        study.write("regions.csv", boxes, "image_id x1 y1 x2 y2 image_width image_height")
        study.plant(LOOKS)
        for seed, subject in enumerate(subjects):
            study.record(subject, seed=seed)
        return study

    def configure(self, more=""):
        (self.root / "study.toml").write_text(_SETTINGS + more, encoding="utf-8")

    def write(self, name, rows, header):
        pd.DataFrame(rows, columns=header.split()).to_csv(self.root / name, index=False)

    def plant(self, looks, weight=1.0, name="planted.csv"):
        """Make a table model attend to these regions."""
        rows = [(q, region, weight, "yes") for q, regions in looks.items() for region in regions]
        self.write(name, rows, "question_id region weight answer")

    def path(self, key, kind="gaze"):
        return self.root / "recordings" / f"{key}.{kind}.csv"

    def record(self, key, looks=LOOKS, seed=None, change=lambda gaze: gaze):
        """Write a session, whose subject is the first part of its key."""
        seed = zlib.crc32(key.encode()) if seed is None else seed
        trials, gaze = session_tables(key.partition("/")[0], looks, seed)
        self.path(key).parent.mkdir(parents=True, exist_ok=True)
        change(gaze).to_csv(self.path(key), index=False)
        trials.to_csv(self.path(key, "trials"), index=False)

    def delete(self, key):
        self.path(key).unlink()
        self.path(key, "trials").unlink()

    def run(self, *steps):
        return run_steps(self.root, *steps)

    def plan(self):
        with open_study(self.root) as study:
            return plan(OutputStore(study))

    def result(self, name):
        return read_result(self.root, name)


def run_steps(root, *steps):
    """Bring some steps up to date, or all, without Dagster. Gives the ``Runner``."""
    with open_study(root, print) as study:
        compute = study.settings.compute
        cluster = Cluster(study.root, compute.scheduler)
        with closing(
            Runner(OutputStore(study), Gpu(compute), cluster, validate=validate)
        ) as runner:
            runner.build_with_upstream(*steps or STEPS)
    return runner


def gaze_here(*arguments):
    """The real command in this process, which spares its imports."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def read_result(root, name, folder="results"):
    ids = dict.fromkeys(["session", "subject", "question_id", "model", "answer", "target"], str)
    path = root / folder / f"{name}.csv"
    return pd.read_csv(path, dtype=ids, keep_default_na=False, na_values=[""])


def contents(folder):
    """Every file's bytes, by its path within the folder."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_as_expected(root, expected):
    """Each table in the folder ``expected`` is in the results, in any order of rows."""
    names = [path.stem for path in sorted(expected.glob("*.csv"))]
    assert names
    for name in names:
        wanted = read_result(expected.parent, name, expected.name)
        found = read_result(root, name)[wanted.columns]
        if name in _MAY_GROW:
            found = found[found[_MAY_GROW[name]].isin(wanted[_MAY_GROW[name]])]
        keys = [c for c in wanted if wanted[c].dtype != float or c == "iou_threshold"]
        found, wanted = (t.sort_values(keys, ignore_index=True) for t in (found, wanted))
        if name == "verdict" and "baseline" not in set(wanted.kind):  # only the headline rows
            found = found.merge(wanted[["model", "answers", "answer_type"]])
        pd.testing.assert_frame_equal(
            found, wanted, check_dtype=False, rtol=1e-4, atol=2e-5, obj=name
        )


def tables_so_far(root):
    """``read_results``, for a study of which only some steps have run."""
    (root / "results" / "provenance.json").write_text("{}", encoding="utf-8")
    return read_results(root)
