"""``gaze doctor``."""

from pathlib import Path

import click

from gaze_platform.cli.terminal import console


@click.command()
@click.argument(
    "study", required=False, type=click.Path(file_okay=False, resolve_path=True, path_type=Path)
)
def doctor(study: Path | None) -> None:
    """Say what this machine can do, and how to fix what it cannot.

    With STUDY, also whether it can record that study and run each of its models; the exit status
    is then 1 if it cannot score all of the study. It looks for no tracker, and changes nothing.
    """
    from rich.table import Table
    from rich.text import Text

    from gaze_platform.cli import diagnosis

    findings = diagnosis.of_machine()
    if study:
        findings += diagnosis.of_study(study)
    table = Table.grid(padding=(0, 2))
    for overflow in ("ellipsis", "fold", "fold"):
        table.add_column(overflow=overflow, no_wrap=overflow != "fold")
    for finding in findings:
        verdict = Text("yes", "green") if finding.can else Text("no", "yellow")
        table.add_row(verdict, finding.task, finding.detail)
    console().print(table, soft_wrap=False)
    if any(finding.stops_scoring and not finding.can for finding in findings):
        raise click.exceptions.Exit(1)
