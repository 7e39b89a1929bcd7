"""``gaze ui``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import definitions_option, study_argument


@click.command()
@study_argument
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@definitions_option
def ui(study: Path, port: int, definitions: Path | None) -> None:
    """Open the Dagster UI, and score new sessions as they come.

    It listens on 127.0.0.1 only, and has no login. Stop it with Ctrl-C.
    """
    from gaze_platform.cli.trust import ask_for_trust
    from gaze_platform.server.serving import serve

    ask_for_trust(study)
    serve(study, port, definitions)
