"""The demo study, made by the steps of a real one. A step whose result is there is not redone."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd

from gaze_platform.demo.painting import paint
from gaze_platform.demo.questions import Question, ask, vqa_files
from gaze_platform.demo.scenes import HEIGHT, WIDTH, Scene, make_scene, scene_features
from gaze_platform.demo.subjects import SUBJECTS, simulate_session
from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_csv, write_text
from gaze_platform.models.answers import is_correct
from gaze_platform.models.device import choose_device
from gaze_platform.models.selection import select_questions
from gaze_platform.progress import Track
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.schemas.input_tables import GAZE, SELECTION, TRIALS
from gaze_platform.steps.answers import all_answers
from gaze_platform.steps.features import pool_for_training
from gaze_platform.stimuli.questions import read_questions, read_selection

MODEL = "mcan"
_MARKER = ".gaze-demo"


@dataclass(frozen=True)
class DemoSize:
    """The defaults give the thesis's 300 questions and 18 sessions."""

    training_scenes: int = 2000
    study_scenes: int = 300
    epochs: int = 4
    per_group: int = 50
    sessions: int = 6


def build_demo(root: Path, size: DemoSize, track: Track, say: Callable[[str], None]) -> None:
    """Generate the stimuli, train MCAN, select the questions and simulate the sessions."""
    choose_device("cpu")  # without torch, stop before anything is written
    claim(root)
    asked = questions_on(range(1, size.study_scenes + 1))
    if not (root / "study.toml").exists():
        say("Generating scenes and questions.")
        _write_stimuli(root, asked, size, track)
    if not (root / MODEL / "checkpoint.pkl").exists():
        _train(root, track, say)
    selection = root / "selection.csv"
    if not selection.exists():
        answers, _ = all_answers(root, MODEL, track)
        say(_against_guessing(answers, root / "training"))
        chosen, shortfalls = select_questions(answers, MODEL, size.per_group)
        write_csv(selection, chosen, SELECTION)
        say("\n".join([f"Selected {len(chosen)} questions by MCAN's answers.", *shortfalls]))
    selected = set(read_selection(selection).question_id)
    shown = [question for question in asked if question.question_id in selected]
    if written := _write_sessions(root / "recordings", shown, size.sessions):
        say(f"Simulated {written} sessions. None of this gaze is a person's.")


def claim(root: Path) -> None:
    """Mark a folder as the demo's, unless it holds other files."""
    if (root / _MARKER).exists():
        return
    if root.exists() and any(root.iterdir()):
        raise GazeError(
            f"{root} holds other files, and the demo never overwrites them. Name a new folder: "
            "gaze demo FOLDER"
        )
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARKER).touch()


def questions_on(numbers: range) -> list[Question]:
    """The questions on the scenes with these numbers, which are always the same."""
    questions = []
    for number in numbers:
        rng = np.random.default_rng(number)
        questions += ask(make_scene(str(number), rng), rng)
    return questions


def _write_stimuli(root: Path, asked: Sequence[Question], size: DemoSize, track: Track) -> None:
    rng = np.random.default_rng(0)
    first = size.study_scenes + 1
    _write_split(root / "training", questions_on(range(first, first + size.training_scenes)), rng)
    scenes = _write_split(root, asked, rng)
    (root / "images").mkdir(exist_ok=True)
    for scene in track(scenes, "Painting scenes", len(scenes)):
        paint(scene, rng).save(root / "images" / f"{scene.image_id}.jpg", quality=90, subsampling=0)
    # Written last, because a later call takes it as the sign that the stimuli are complete.
    settings = Template(files("gaze_platform.demo").joinpath("study.toml").read_text("utf-8"))
    write_text(root / "study.toml", settings.substitute(epochs=size.epochs))


def _write_split(
    folder: Path, questions: Sequence[Question], rng: np.random.Generator
) -> list[Scene]:
    """Questions, annotations and features in the official layouts."""
    for name, content in zip(("questions", "annotations"), vqa_files(questions), strict=True):
        write_text(folder / f"{name}.json", json.dumps(content))
    scenes = list({question.scene.image_id: question.scene for question in questions}.values())
    (folder / "regions").mkdir(exist_ok=True)
    for scene in scenes:
        path = folder / "regions" / f"{scene.image_id}.npz"
        features = scene_features(scene, rng)
        np.savez(path, x=features.T, bbox=scene.boxes, image_w=WIDTH, image_h=HEIGHT)
    return scenes


def _train(root: Path, track: Track, say: Callable[[str], None]) -> None:
    import torch

    from gaze_platform.models.mcan.training import train

    # So small a network gains little from more threads, and stalls on them if the machine is busy.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        train(root, MODEL, track, say, pool_for_training(root, track))
    finally:
        torch.set_num_threads(threads)


def _against_guessing(answers: pd.DataFrame, training: Path) -> str:
    """How often MCAN is right, and how often the usual training answer to the same words is."""
    seen = read_questions(training / "questions.json", training / "annotations.json")
    usual = seen.explode("answers").groupby("question").answers.agg(lambda given: given.mode()[0])
    right, guessed = (
        np.mean(list(map(is_correct, said.fillna(""), answers.answers)))
        for said in (answers.answer, answers.question.map(usual))
    )
    return (
        f"MCAN is right on {right:.0%} of {len(answers):,} held-out questions. A guess from the "
        f"question alone is right on {guessed:.0%}."
    )


def _write_sessions(folder: Path, questions: Sequence[Question], sessions: int) -> int:
    """Write the sessions that are missing, and count them."""
    written = 0
    for number, subject in enumerate(SUBJECTS):
        order = np.random.default_rng([1, number]).permutation(len(questions))
        for block, rows in enumerate(np.array_split(order, sessions), 1):
            stem = folder / subject.name / f"block{block}"
            if stem.with_suffix(".trials.csv").exists() or not len(rows):
                continue
            rng = np.random.default_rng([2, number, block])
            trials, gaze = simulate_session(subject, [questions[row] for row in rows], rng)
            info = SessionInfo(source="simulated").model_dump_json(exclude_none=True)
            write_text(stem.with_suffix(".session.json"), info)
            write_csv(stem.with_suffix(".gaze.csv"), gaze, GAZE)
            write_csv(stem.with_suffix(".trials.csv"), trials, TRIALS)
            written += 1
    return written
