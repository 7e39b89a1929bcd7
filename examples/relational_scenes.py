"""Turn a published data set into a study. Copy this file to do the same with your own data.

    python examples/relational_scenes.py DATA STUDY [--subjects N]
    gaze run STUDY

The data are fixations on Visual Genome photos, collected by Hugo Rydel and Alex Kafkas (arXiv
2606.20844; github.com/hugorydel/Relational_Scanpath_Analysis). DATA holds questions.csv,
stimuli_dataset.json, and the folders images, trials, fixations, meaning_maps and saliency_maps.
"""

import argparse
import json
import shutil
from pathlib import Path

import pandas as pd

SETTINGS = """\
format = 1

[stimuli]
questions = "questions.csv"
images = "images"
regions = "regions.csv"

[models.meaning]  # DeepMeaning (Hayes and Henderson 2025)
kind = "maps"
path = "meaning_maps"
by = "image"
frame = "stretch"

[models.saliency]  # spectral residual (Hou and Zhang 2007)
kind = "maps"
path = "saliency_maps"
"""
#: Where the picture was drawn, in screen pixels. Here it was stretched over the whole screen.
LAYOUT = {
    "image_left_px": 0,
    "image_top_px": 0,
    "image_width_px": 1920,
    "image_height_px": 1080,
    "screen_width_px": 1920,
    "screen_height_px": 1080,
}


def write_questions(data: Path, study: Path) -> pd.DataFrame:
    """One row per question. Any text that is unique will do as its id."""
    given = pd.read_csv(data / "questions.csv", dtype={"StimID": str})
    given["question_id"] = given.StimID + "-" + (given.groupby("StimID").cumcount() + 1).astype(str)
    names = {"StimID": "image_id", "Question": "question", "CorrectAnswerText": "answer"}
    questions = given[["question_id", *names]].rename(columns=names)
    questions.to_csv(study / "questions.csv", index=False)
    return given


def write_regions(data: Path, study: Path) -> None:
    """One row per box, by its corners in pixels of the image file."""
    rows = []
    for image in json.loads((data / "stimuli_dataset.json").read_text(encoding="utf-8"))["images"]:
        for thing in image["objects"]:
            x, y, width, height = thing["bbox"]
            rows.append((image["image_id"], x, y, x + width, y + height, thing["name"]))
    regions = pd.DataFrame(rows, columns=["image_id", "x1", "y1", "x2", "y2", "label"])
    regions.to_csv(study / "regions.csv", index=False)


def write_session(data: Path, study: Path, number: int, questions: pd.DataFrame) -> None:
    """One subject's fixations and trials: on one clock in seconds, and in screen pixels."""
    name, subject = f"Encode-Decode_Experiment-{number}-1", f"p{number:02}"
    given = pd.read_csv(data / "fixations" / f"{name}_fixations_aoi.csv")
    given = given.assign(start_s=given.FixStart_ms / 1000, end_s=given.FixEnd_ms / 1000)
    fixations = given[["start_s", "end_s"]].assign(x_px=given.GazeX, y_px=given.GazeY)
    fixations.to_csv(study / "recordings" / f"{subject}.fixations.csv", index=False)

    # The data give no times for a trial, so it runs from its first fixation to its last.
    times = given.groupby("TrialIndex").agg({"start_s": "min", "end_s": "max"})
    shown = pd.read_csv(data / "trials" / f"{name}_encoding.csv", dtype={"StimID": str})
    shown = shown.merge(questions, "left", on=["StimID", "Question"]).join(times, on="TrialIndex")
    answers = [row.get(f"Opt{row['Response']}") for row in shown.to_dict("records")]
    trials = shown[["question_id", *times]].assign(subject=subject, answer=answers, **LAYOUT)
    trials.to_csv(study / "recordings" / f"{subject}.trials.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Make a study of the relational-scenes data.")
    parser.add_argument("data", metavar="DATA", type=Path, help="the data set's folder")
    parser.add_argument("study", metavar="STUDY", type=Path, help="a new or empty folder")
    parser.add_argument("--subjects", metavar="N", type=int, help="keep only subjects 1 to N")
    arguments = parser.parse_args()
    data, study = arguments.data, arguments.study
    present = len(list(data.glob("trials/*_encoding.csv")))
    subjects = present if arguments.subjects is None else arguments.subjects
    if not present:
        parser.error(f"{data} has no trials/*_encoding.csv. Name the data set's folder.")
    if not 1 <= subjects <= present:
        parser.error(f"--subjects should be from 1 to {present}.")
    if study.is_file() or any(study.glob("*")):
        parser.error(f"{study} is in use. Name a new or empty folder.")

    for folder in ("recordings", "images", "meaning_maps", "saliency_maps"):
        (study / folder).mkdir(parents=True)
        for path in (data / folder).glob("*"):
            shutil.copyfile(path, study / folder / path.name)
    (study / "study.toml").write_text(SETTINGS, encoding="utf-8")
    write_regions(data, study)
    questions = write_questions(data, study)
    for number in range(1, subjects + 1):
        write_session(data, study, number, questions)
    print(f"{subjects} subjects, {len(questions)} questions. Now run: gaze run {study}")


if __name__ == "__main__":
    main()
