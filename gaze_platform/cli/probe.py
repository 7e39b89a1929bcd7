"""``gaze probe``."""

from pathlib import Path

import click

from gaze_platform.cli.run import run_study
from gaze_platform.cli.terminal import definitions_option, study_argument, track
from gaze_platform.cli.trust import ask_for_trust
from gaze_platform.errors import GazeError, counted, printable

_PLACES = {
    "attention": "where it attends",
    "gaze": "where people look",
    "other-pictures": "where they look on other pictures",
}


@click.command()
@study_argument
@click.option("--model", required=True, metavar="NAME", help="A hub or python model that answers.")
@definitions_option
def probe(study: Path, model: str, definitions: Path | None) -> None:
    """Test whether a model's answers need what people look at.

    Hides a fifth of each picture: where the model attends, where people look, and where they look
    on other pictures. Then it brings the results up to date, with probe.csv among them. If it is
    stopped, run it again.
    """
    from gaze_platform import read_results
    from gaze_platform.report.sources import sources_of
    from gaze_platform.steps.probe import run_probe

    ask_for_trust(study, model)
    run_probe(study, model, track)
    status = run_study(study, definitions)
    results = read_results(study)
    rows = results["probe"][results["probe"].model == model]
    if rows.empty:
        raise GazeError(
            f"{model} has no row in probe.csv. It must be scored, and answer on five pictures."
        )
    used = results["sessions"].session.isin(results["trials"].query("used").session)
    sources, first = sources_of(results["sessions"][used]), rows.iloc[0]
    click.echo(
        f"\nThe fall in the log-probability of {printable(model)}'s own answer, in nats, on "
        f"{counted(first.questions, 'question')} about {counted(first.images, 'picture')}"
        f"{f' ({sources.gaze})' if sources.title else ''}, with a fifth hidden:"
    )
    for row in rows.itertuples():
        ends = f"({row.fall_low:.3f} to {row.fall_high:.3f})"
        label = _PLACES[row.hidden] + (f", less {_PLACES[row.less]}" if row.less else "")
        click.echo(f"  {row.fall:7.3f} {ends:<20} {label}")
    raise click.exceptions.Exit(status)
