"""Turn raw gaze samples into a study on a grid. Copy this file to do the same with your own.

    python examples/lund2013.py DATA STUDY
    gaze run STUDY

The data are free viewing of photos, recorded in Lund (Larsson, Nyström and Stridh 2013; Andersson
et al. 2017; github.com/richardandersson/EyeMovementDetectorEvaluation). DATA holds the folders img
and stimuli. They come with no model, so a central blob stands in for one.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

SETTINGS = """\
format = 1

[stimuli]  # no questions, so it is free viewing
images = "images"
regions = "grid:8x6"

[screen]
width_cm = 38
height_cm = 30
distance_cm = 67

[models.blob]  # a Gaussian at the centre: it knows nothing of the photos
kind = "maps"
frame = "stretch"
path = "blob"
"""
WIDTH, HEIGHT = 1024, 768
#: Where the picture was drawn, in screen pixels. Here it filled the screen.
LAYOUT = {
    "image_left_px": 0,
    "image_top_px": 0,
    "image_width_px": WIDTH,
    "image_height_px": HEIGHT,
    "screen_width_px": WIDTH,
    "screen_height_px": HEIGHT,
}


def write_session(recording: Path, study: Path) -> str:
    """One recording as a session of one trial. Returns its photo's name."""
    subject, _, photo = recording.name.split("_")[:3]
    time_us, _, _, x, y, _ = loadmat(recording, simplify_cells=True)["ETdata"]["pos"].T
    gaze = pd.DataFrame({"time_s": time_us / 1e6, "x_px": x, "y_px": y})
    gaze.loc[(x == 0) & (y == 0), ["x_px", "y_px"]] = np.nan  # this tracker's mark for lost eyes
    times = {"start_s": gaze.time_s.min(), "end_s": gaze.time_s.max()}
    trials = pd.DataFrame([{"subject": subject, "question_id": photo, **times, **LAYOUT}])
    folder = study / "recordings" / subject
    folder.mkdir(parents=True, exist_ok=True)
    gaze.to_csv(folder / f"{photo}.gaze.csv", index=False)
    trials.to_csv(folder / f"{photo}.trials.csv", index=False)
    return photo


def main() -> None:
    parser = argparse.ArgumentParser(description="Make a study of the Lund 2013 data.")
    parser.add_argument("data", metavar="DATA", type=Path, help="the data set's folder")
    parser.add_argument("study", metavar="STUDY", type=Path, help="a new or empty folder")
    arguments = parser.parse_args()
    data, study = arguments.data, arguments.study
    # Each recording is there once per coder, with the same samples.
    recordings = sorted(data.glob("img/*_labelled_RA.mat"))
    if not recordings:
        parser.error(f"{data} has no img/*_labelled_RA.mat. Name the data set's folder.")
    if study.is_file() or any(study.glob("*")):
        parser.error(f"{study} is in use. Name a new or empty folder.")

    photos = sorted({write_session(recording, study) for recording in recordings})
    bell = np.exp(-(np.linspace(-2, 2, 64) ** 2) / 2)
    for folder in ("images", "blob"):
        (study / folder).mkdir()
    for photo in photos:
        picture = data / "stimuli" / f"{photo}{WIDTH}x{HEIGHT}.png"
        shutil.copyfile(picture, study / "images" / f"{photo}.png")
        np.save(study / "blob" / f"{photo}.npy", np.outer(bell, bell))
    (study / "study.toml").write_text(SETTINGS, encoding="utf-8")
    print(f"{len(recordings)} sessions, {len(photos)} photos. Now run: gaze run {study}")


if __name__ == "__main__":
    main()
