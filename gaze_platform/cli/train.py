"""``gaze train``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import study_argument, track
from gaze_platform.cli.trust import ask_for_trust


@click.command()
@study_argument
@click.option("--model", required=True, metavar="NAME", help="A model of kind mcan in study.toml.")
def train(study: Path, model: str) -> None:
    """Train MCAN, or resume a training that was stopped.

    The data and the recipe are in [models.NAME.train]. Accuracy is measured on the study's
    questions that are not trained on.
    """
    from gaze_platform.models.device import choose_device

    choose_device("cpu")  # says so plainly if torch is missing
    from gaze_platform.models.mcan import training
    from gaze_platform.steps.features import pool_for_training

    ask_for_trust(study, model)
    training.train(study, model, track, click.echo, pool_for_training(study, track))
