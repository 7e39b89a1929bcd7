"""The example that turns a published data set into a study."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gaze_platform.recordings.files import find_sessions
from gaze_platform.recordings.sessions import read_session
from gaze_platform.settings import load_settings
from gaze_platform.stimuli.questions import read_questions
from tests.support import REPOSITORY, shared


@pytest.mark.real_data
def test_its_sessions_put_gaze_where_the_authors_did(tmp_path):
    data = shared("relational-scenes")
    script = REPOSITORY / "examples" / "relational_scenes.py"
    subprocess.run([sys.executable, script, data, tmp_path, "--subjects", "2"], check=True)
    sessions, _ = find_sessions(tmp_path)
    assert list(sessions) == ["p01", "p02"]

    session = read_session(sessions["p02"])
    questions = read_questions(load_settings(tmp_path).stimuli.questions)
    trials = session.trials.merge(questions, on="question_id")
    found = pd.merge_asof(session.samples, trials, left_on="time_s", right_on="start_s")
    given = pd.read_csv(data / "fixations" / "Encode-Decode_Experiment-2-1_fixations_aoi.csv")
    assert found.image_id.tolist() == given.StimID.astype(str).tolist()
    assert (found.time_s < found.end_s).all()
    x = (found.x_px - found.image_left_px) / found.image_width_px * 1024
    y = (found.y_px - found.image_top_px) / found.image_height_px * 768
    np.testing.assert_allclose([x, y], [given.ImgX, given.ImgY], atol=0.01)
