"""``gaze bench``."""

from pathlib import Path

import click

from gaze_platform.bench.sets import SETS
from gaze_platform.cli.importing import data_option
from gaze_platform.cli.terminal import track


class _Bench(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let one ``--sets`` have several names, which click's options cannot."""
        spread: list[str] = []
        for word in args:
            spread += ["--sets"] * (word in SETS and spread[-2:-1] == ["--sets"]) + [word]
        return super().parse_args(ctx, spread)


@click.command(cls=_Bench)
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="The folder for the leaderboard, and for a study of each set.",
)
@click.option("--sets", multiple=True, type=click.Choice(list(SETS)), help="Only these sets.")
@click.option(
    "--frame",
    type=click.Choice(["stretch", "pad", "center-crop"]),
    help="How a .py model sees a picture. It is needed if its maps are square.",
)
@data_option
def bench(
    models: tuple[str, ...],
    out: Path,
    sets: tuple[str, ...],
    frame: str | None,
    copies: dict[str, Path],
) -> None:
    """Rank models among known ones, on frozen sets of public gaze.

    A MODEL is the name or the folder of a pretrained model, a .py file with a class Model (naming
    it is trusting it), or a .toml file of [models]. A run that was stopped goes on.

    Exits with 1 if a model gets no place on a set, and with 2 if the run could not finish.
    """
    from gaze_platform.bench import leaderboard, studies
    from gaze_platform.cli.export import checks
    from gaze_platform.cli.summary import show_block
    from gaze_platform.cli.terminal import console
    from gaze_platform.cli.trust import ask_for_trust
    from gaze_platform.errors import printable

    named, terminal = studies.named_models(models, frame), console()
    files = [Path(text).expanduser().absolute() for text in models if text.lower().endswith(".py")]
    chosen = [name for name in SETS if name in sets or not sets]
    for name in chosen:
        click.echo(SETS[name].notice)
        SETS[name].make_study(out / name, copies.get(name), track)
        studies.add_models(out / name, named, files)
        ask_for_trust(out / name)
    boards = {}
    with checks() as validate:
        for name in chosen:
            scores, faults = studies.score(out / name, validate, track)
            boards[name] = leaderboard.board(name, out / name, scores, faults)
            show_block(terminal, {"title": name, "rows": boards[name].cells()})
            for sentence in boards[name].sentences():
                show_block(terminal, sentence)
            for fault in boards[name].faults:
                hint = " For a .py file, give --frame." if files and "frame =" in fault else ""
                click.echo(f"Error: {name}: {printable(fault)}{hint}", err=True)
    leaderboard.write(out, boards)
    click.echo(f"\nLeaderboard: {out / 'leaderboard.html'}")
    raise click.exceptions.Exit(int(any(own.faults for own in boards.values())))
