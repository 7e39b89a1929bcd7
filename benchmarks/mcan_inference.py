"""MCAN-small's questions per second against the same network padded, and its memory.

python -m benchmarks.mcan_inference [--device auto] [--images 60] [--rounds 3] [--no-memory]
                                    [--also bf16 int8] [--study STUDY]

Weights and features are random, which changes no timing. The numbers of regions, words and
questions per image have the means of VQA v2 val. Our time includes reading the feature files;
the padded network is handed its batches ready made.

``--also`` names the precisions that are timed beside float32; the default is int8. Random weights
say little about how those change the outputs, so ``--study`` compares them with float32 on a
study's trained MCAN, such as the demo's.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch

from benchmarks.padded_mcan import padded_forward, padded_inputs
from gaze_platform.models.device import autocast, choose_device
from gaze_platform.models.mcan.checkpoint import (
    Checkpoint,
    Split,
    read_checkpoint,
    write_checkpoint,
)
from gaze_platform.models.mcan.int8 import quantize
from gaze_platform.models.mcan.model import Inference
from gaze_platform.models.mcan.network import Mcan, Sizes
from gaze_platform.models.mcan.vocabulary import SPECIAL, tokens_of
from gaze_platform.settings import load_settings
from gaze_platform.settings.mcan import McanSettings
from gaze_platform.stimuli.features import open_features
from gaze_platform.stimuli.questions import study_questions

OFFICIAL_BATCH = 32
#: Real features, but a small network, so that thousands of images take seconds.
MEMORY_SIZES = Sizes(layers=1, width=32, feed_forward=64, scorer=32, pooled=64, word_width=32)
MEMORY_IMAGES = (500, 4000, 16000)


def random_checkpoint(sizes: Sizes) -> Checkpoint:
    torch.manual_seed(0)
    words = [*SPECIAL, *(f"w{number}" for number in range(sizes.words - len(SPECIAL)))]
    answers = [f"a{number}" for number in range(sizes.answers)]
    return Checkpoint(Mcan(sizes).eval(), words, answers, Split([], np.zeros(0, np.int64)))


def write_images(folder: Path, images: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Write feature files; give their questions, and the regions of each question's image."""
    rng = np.random.default_rng(0)

    def counts(weights: np.ndarray, least: int, mean: float, most: int, shape: float) -> np.ndarray:
        """A skewed count per weight, scaled to have this weighted mean."""
        spread = rng.gamma(shape, size=len(weights))
        spread *= (mean - least) / np.average(spread, weights=weights)
        return np.minimum(least + spread.round(), most).astype(int)

    asked = counts(np.ones(images), 3, 5.3, 100, shape=0.7)
    regions = counts(asked, 10, 31, 100, shape=2.5)
    pool = np.maximum(rng.normal(size=(Sizes.feature_width, 1000)), 0).astype(np.float32)
    folder.mkdir(parents=True)
    written: dict[int, Path] = {}
    for image, count in enumerate(regions):
        start, path = rng.integers(900), folder / f"{image}.npz"
        if written.setdefault(count, path) != path:  # links spare the disk gigabytes
            path.hardlink_to(written[count])
            continue
        boxes = np.tile([0.0, 0.0, 64.0, 48.0], (count, 1))
        x = pool[:, start : start + count]
        np.savez(path, x=x, bbox=boxes, image_w=640, image_h=480)
    image_of = np.repeat(np.arange(images), asked)
    lengths = counts(np.ones(len(image_of)), 3, 6.2, 14, shape=2.5)
    questions = {
        "question_id": np.arange(len(image_of)).astype(str),
        "image_id": image_of.astype(str),
        "question": [" ".join(f"w{word}" for word in rng.integers(9999, size=n)) for n in lengths],
    }
    return pd.DataFrame(questions), regions[image_of]


def inference_in(precision: str, checkpoint: Checkpoint, device: str) -> Inference:
    if precision == "int8":
        checkpoint = deepcopy(checkpoint)
        quantize(checkpoint.network, device)
    return Inference(checkpoint, device, precision)


def compare_speed(folder: Path, images: int, rounds: int, device: str, also: list[str]) -> None:
    questions, regions = write_images(folder / "regions", images)
    files = open_features(folder / "regions", folder)
    checkpoint = random_checkpoint(Sizes())
    numbers = {word: number for number, word in enumerate(checkpoint.words)}
    tokens = [tokens_of(text, numbers) for text in questions.question]
    inputs = padded_inputs(tokens, [files.features(key) for key in questions.image_id])
    network = checkpoint.network.to(device)

    def padded(count: int) -> np.ndarray:
        """Each question's best answer, its score, and its attention."""
        rows = []
        for batch in zip(*(part[:count].split(OFFICIAL_BATCH) for part in inputs), strict=True):
            with torch.inference_mode(), autocast(device, "float32"):
                scores, attention = padded_forward(network, *(part.to(device) for part in batch))
                top, best = scores.max(dim=1)
                rows.append(torch.column_stack([best, top, attention]).cpu().numpy())
        return np.concatenate(rows)

    def ours(inference: Inference, count: int) -> np.ndarray:
        rows = np.zeros((count, 102))
        for found in inference.predict(questions[:count], files):
            row = [int(found.answer[1:]), found.confidence, *found.weights]
            rows[int(found.question_id), : len(row)] = row
        return rows

    runs: dict[str, Callable[[int], np.ndarray]] = {"padded to 100 and 14": padded}
    for precision in ("float32", *also):
        runs[f"ours, {precision}"] = partial(ours, inference_in(precision, checkpoint, device))
    for run in runs.values():
        run(OFFICIAL_BATCH)  # warm up
    results = [
        [timed(partial(run, len(questions))) for run in runs.values()] for _ in range(rounds)
    ]
    print(
        f"{len(questions):,} questions on {images} images, with {regions.mean():.1f} regions and "
        f"{np.mean([len(row) for row in tokens]):.1f} words on average; {device}, "
        f"{torch.get_num_threads()} threads; median of {rounds} rounds"
    )
    print(f"{'':<22}{'questions/s':>12}{'ratio':>8}{'per CPU s':>12}{'ratio':>8}")
    rates = len(questions) / np.median([[times for times, _ in pair] for pair in results], axis=0)
    for name, (wall, cpu), ratios in zip(runs, rates, rates / rates[0], strict=True):
        print(f"{name:<22}{wall:>12.2f}{ratios[0]:>8.2f}{cpu:>12.2f}{ratios[1]:>8.2f}")
    apart = np.abs(results[0][0][1] - results[0][1][1])
    print(
        f"Other answers in float32: {np.count_nonzero(apart[:, 0])}. Largest difference: "
        f"{apart[:, 1].max():.1e} in confidence, {apart[:, 2:].max():.1e} in attention."
    )


def compare_outputs(study: Path, folder: Path, device: str, precisions: list[str]) -> None:
    """Each precision against float32, with a study's first MCAN and its files of features."""
    settings = load_settings(study)
    model = next(m for m in settings.models.values() if isinstance(m, McanSettings))
    checkpoint, questions = read_checkpoint(model), study_questions(settings.stimuli)
    files = open_features(settings.stimuli.regions, folder)
    exact, *others = (
        list(inference_in(precision, checkpoint, device).predict(questions, files))
        for precision in ("float32", *precisions)
    )
    print(f"\n{study}, against float32 on {len(questions):,} questions")
    print(f"{'':<8}{'same answer':>12}{'mean r':>9}{'r >= 0.99':>11}{'lowest r':>10}")
    for precision, found in zip(precisions, others, strict=True):
        pairs = [(a, b) for a, b in zip(exact, found, strict=True) if a.weights is not None]
        same = np.mean([a.answer == b.answer for a, b in pairs])
        r = np.array([np.corrcoef(a.weights, b.weights)[0, 1] for a, b in pairs])
        print(
            f"{precision:<8}{same:>12.2%}{r.mean():>9.4f}{np.mean(r >= 0.99):>11.2%}"
            f"{r.min():>10.3f}"
        )


def timed(run: Callable[[], np.ndarray]) -> tuple[tuple[float, float], np.ndarray]:
    """Seconds on the clock and of CPU, and the result."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = run()
    return (time.perf_counter() - wall, time.process_time() - cpu), result


def measure_memory(folder: Path, device: str) -> None:
    print(f"\ngaze select, with a small network\n{'images':>8}{'questions':>11}", end="")
    print(f"{'features, MB':>14}{'peak memory, MB':>17}{'kB a further question':>23}")
    previous = None
    for images in MEMORY_IMAGES:
        study = folder / f"study{images}"
        questions, _ = write_images(study / "regions", images)
        questions.assign(answer="a0").to_csv(study / "questions.csv", index=False)
        write_checkpoint(study / "mcan.pkl", random_checkpoint(MEMORY_SIZES))
        settings = (
            'stimuli = {questions = "questions.csv", regions = "regions"}\n'
            'models.mcan = {kind = "mcan", checkpoint = "mcan.pkl"}\n'
            f"compute.device = {json.dumps(device)}\n"
        )
        (study / "study.toml").write_text(settings, encoding="utf-8")
        peak = peak_bytes(["select", str(study), "--model", "mcan"])
        size = sum(path.stat().st_size for path in (study / "regions").iterdir())
        row = f"{images:>8,}{len(questions):>11,}{size / 1e6:>14,.0f}{peak / 1e6:>17,.0f}"
        if previous:
            row += f"{(peak - previous[0]) / (len(questions) - previous[1]) / 1e3:>23.1f}"
        print(row)
        previous = peak, len(questions)


def peak_bytes(arguments: list[str]) -> int:
    """The most resident memory seen while a ``gaze`` command runs."""
    command = [sys.executable, "-m", "gaze_platform", *arguments]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"gaze {arguments[0]} failed with status {process.returncode}.")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", help="as compute.device")
    parser.add_argument("--images", type=int, help="60 on a CPU and 1,000 on a card")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-memory", action="store_true")
    parser.add_argument("--also", nargs="+", choices=("bf16", "int8"), default=["int8"])
    parser.add_argument("--study", type=Path, help="with a trained MCAN, for --also")
    options = parser.parse_args()
    device = choose_device(options.device)
    images = options.images or (60 if device == "cpu" else 1000)
    with tempfile.TemporaryDirectory() as folder:
        if options.rounds:
            compare_speed(Path(folder), images, options.rounds, device, options.also)
        if options.study:
            compare_outputs(options.study, Path(folder), device, options.also)
        if not options.no_memory:
            measure_memory(Path(folder), device)


if __name__ == "__main__":
    main()
