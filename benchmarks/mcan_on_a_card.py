"""``gaze select`` and one epoch of MCAN-small, against its network on batches that are ready.

python -m benchmarks.mcan_on_a_card [--images 37700] [--trained 6000]

Weights and features are random. 37,700 images have 200,000 questions, as VQA v2 val has. Ours is
timed by the clock from feature files to the result, without starting Python. The peer is the same
network on one batch that is already on the card.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch.nn import functional

from benchmarks.mcan_inference import random_checkpoint, write_images
from gaze_platform.cli import main as gaze
from gaze_platform.models.device import autocast, choose_device
from gaze_platform.models.mcan.checkpoint import write_checkpoint
from gaze_platform.models.mcan.network import Batch, Mcan, Sizes, collate
from gaze_platform.stimuli.features import open_features

DEVICE = choose_device("auto")
REPEATS = 2 if DEVICE == "cpu" else 50
SETTINGS = """
stimuli = {questions = "questions.csv", regions = "regions"}
models.given = {kind = "mcan", checkpoint = "given.pkl"}
models.new = {kind = "mcan", checkpoint = "new/new.pkl", train.questions = "questions.csv", \
train.epochs = 1, train.min_answer_count = 1}
"""


def seconds(work: Callable[[], Any], times: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(times):
        work()
    if DEVICE.startswith("cuda"):
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / times


def write_study(study: Path, images: int) -> pd.DataFrame:
    questions, _ = write_images(study / "regions", images)
    answers = [f"a{number % Sizes.answers}" for number in range(len(questions))]
    questions.assign(answer=answers).to_csv(study / "questions.csv", index=False)
    write_checkpoint(study / "given.pkl", random_checkpoint(Sizes()))
    (study / "study.toml").write_text(SETTINGS, encoding="utf-8")
    return questions


def ready_batch(study: Path, questions: pd.DataFrame) -> Batch:
    files = open_features(study / "regions", study)
    features = {key: files.features(key) for key in questions.image_id}
    tokens = [[2] * len(text.split()) for text in questions.question]
    return collate(tokens, [features[key] for key in questions.image_id], DEVICE)


def compare(command: list[str], questions: int, plain: Callable[[], Any], batch: int) -> None:
    plain()
    peer = batch / seconds(plain, REPEATS)
    spent = seconds(lambda: gaze(command, standalone_mode=False))
    print(
        f"gaze {command[0]}: {questions:,} questions in {spent:.1f} s, {questions / spent:,.0f} a "
        f"second; the network alone {peer:,.0f}: ours is {questions / spent / peer:.0%}"
    )


def select(study: Path, images: int) -> None:
    questions, network = write_study(study, images), Mcan(Sizes()).to(DEVICE).eval()
    batch = ready_batch(study, first := questions[:512])

    def answer() -> None:
        with torch.inference_mode(), autocast(DEVICE, "float32"):
            network(batch)

    compare(["select", str(study), "--model", "given"], len(questions), answer, len(first))


def train(study: Path, images: int) -> None:
    questions, network = write_study(study, images), Mcan(Sizes(), 0.1).to(DEVICE)
    batch = ready_batch(study, questions.sample(64, random_state=0))
    optimiser = torch.optim.Adam(network.parameters(), 1e-4, fused=True)
    wanted = torch.zeros(64, Sizes.answers, device=DEVICE)

    def step() -> None:
        optimiser.zero_grad()
        with autocast(DEVICE, "float32"):
            logits, _ = network(batch)
        functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum").backward()
        optimiser.step()

    compare(["train", str(study), "--model", "new"], len(questions), step, 64)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=37_700, help="for gaze select")
    parser.add_argument("--trained", type=int, default=6000, help="images for the epoch")
    options = parser.parse_args()
    print(torch.cuda.get_device_name() if DEVICE.startswith("cuda") else "No card")
    with tempfile.TemporaryDirectory() as scratch:
        select(Path(scratch, "select"), options.images)
        train(Path(scratch, "train"), options.trained)
