"""Rules 1 to 6 on the example study, whose results a separate program computed."""

import pandas as pd

from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.signal import gaze_counts, step_distances
from gaze_platform.gaze.voting import consensus, vote
from gaze_platform.io.text import read_json
from gaze_platform.recordings.exclusions import read_exclusions
from gaze_platform.recordings.files import find_sessions
from gaze_platform.recordings.sessions import read_session
from gaze_platform.settings.method import Method
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.regions import StimulusFiles
from tests.support import DATA
from tests.support.session_files import chosen_trials

STUDY = DATA / "example-study"


def assert_expected(name, table):
    expected = pd.read_csv(STUDY / "expected" / f"{name}.csv", dtype={"question_id": str})
    keys = list(expected.columns[:2])
    pd.testing.assert_frame_equal(
        *(
            each[expected.columns].sort_values(keys, ignore_index=True)
            for each in (table, expected)
        ),
        check_dtype=False,
        rtol=1e-4,
        atol=2e-5,
    )


def test_the_steps_give_the_expected_tables(tmp_path):
    questions = read_json(STUDY / "questions.json")["questions"]
    files = StimulusFiles(
        Stimuli(questions="questions.json", regions=str(STUDY / "regions")), tmp_path
    )
    regions = {str(q["question_id"]): files.regions(str(q["image_id"])) for q in questions}
    trials, dwell, steps = [], [], []
    for key, pair in find_sessions(STUDY)[0].items():
        result = filter_session(read_session(pair), Method(), None)
        shown = [regions.get(question) for question in result.trials.question_id]
        trials.append(result.trials.assign(session=key))
        dwell.append(quantize(result.kept, shown, "smallest").assign(session=key))
        steps += [{"session": key, **stage} for stage in step_distances(result)]
    trials, dwell = (pd.concat(each, ignore_index=True) for each in (trials, dwell))
    sessions = trials[["session", "subject"]].drop_duplicates().assign(status="ok")
    excluded = read_exclusions(STUDY / "exclusions.csv").match(trials, sessions, {}).reasons
    trials = chosen_trials(trials, regions.keys(), 200, excluded)
    ground = vote(trials, dwell, Method())

    assert_expected("trials", trials)
    assert_expected("step_distances", pd.DataFrame(steps))
    assert_expected("gaze_counts", gaze_counts(trials))
    assert_expected("ground_truth", ground.truth)
    assert_expected("consensus", consensus(ground, dwell))
