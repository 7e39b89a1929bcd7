"""``gaze demo``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import track


@click.command()
@click.argument(
    "study",
    default="demo-study",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
)
def demo(study: Path) -> None:
    """Make a simulated study, and run it.

    Generates scenes, trains a small MCAN, selects 300 questions and simulates three subjects, in
    the folder STUDY (demo-study, if not given). It downloads nothing.
    """
    from gaze_platform.cli.run import run_study
    from gaze_platform.demo.build import DemoSize, build_demo

    build_demo(study, DemoSize(), track, click.echo)
    raise click.exceptions.Exit(run_study(study))
