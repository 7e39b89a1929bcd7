"""``gaze export`` and ``gaze verify``."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from gaze_platform.cli.terminal import track
from gaze_platform.errors import GazeError, counted, printable


@click.command()
@click.argument(
    "studies",
    nargs=-1,
    required=True,
    metavar="STUDY...",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
)
@click.option(
    "--paper",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write LaTeX tables, PDF figures, the methods and references.bib to this folder.",
)
@click.option(
    "--bundle",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a zip file that a reviewer can rerun with no GPU and no download.",
)
@click.option(
    "--question",
    "questions",
    multiple=True,
    metavar="ID",
    help="A row of the paper's heat maps; in free viewing, a picture. Give it once for each. "
    "[default: the best model's best, median and worst]",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="A column of the paper's heat maps. Give it once for each. [default: the best three]",
)
@click.option("--no-pictures", is_flag=True, help="Leave the pictures out of the bundle.")
@click.option("--replace", is_flag=True, help="Also overwrite your own files, or another study's.")
def export(
    studies: tuple[Path, ...],
    paper: Path | None,
    bundle: Path | None,
    questions: tuple[str, ...],
    models: tuple[str, ...],
    no_pictures: bool,
    replace: bool,
) -> None:
    """Write a paper's files, or a reviewer's bundle.

    A paper of several studies also gets one table and one figure across them.
    """
    study, *others = roots = list(dict.fromkeys(studies))
    if others and (bundle or questions or models):
        raise click.UsageError("--bundle, --question and --model are for one study at a time.")
    if not paper and not bundle:
        raise click.UsageError("Give --paper DIR, --bundle FILE.zip, or both.")
    if (questions or models) and not paper:
        raise click.UsageError("--question and --model choose the heat maps of --paper.")
    if no_pictures and not bundle:
        raise click.UsageError("--no-pictures goes with --bundle.")
    from gaze_platform.export.archive import study_of
    from gaze_platform.steps.report import current_results

    if bundle and bundle.exists() and not replace and study_of(bundle) != printable(study.name):
        raise GazeError(
            f"{bundle} exists, and is no bundle of this study. Name another file, or add --replace."
        )
    with ExitStack() as stack:
        # Two exports take the studies' locks in one order, so neither waits for ever.
        opened = {root: stack.enter_context(current_results(root)) for root in sorted(roots)}
        if paper:
            from gaze_platform.export.paper import paper_files, study_names, write_paper

            named = dict(zip(study_names(roots), (opened[r][1] for r in roots), strict=True))
            files = paper_files(named, questions or None, models or None, track)
            write_paper(paper, files, roots, replace)
            click.echo(
                f"Wrote {counted(len(files), 'file')} to {paper}. example.tex uses them all."
            )
        if bundle:
            with checks() as validate:
                from gaze_platform.export.bundle import write_bundle

                notice = write_bundle(*opened[study], bundle, not no_pictures, validate, track)
            click.echo(
                f"{notice}Wrote {bundle} ({bundle.stat().st_size / 1e6:,.1f} MB). Its rerun gives "
                "the study's numbers. Check that you may share what it holds."
            )


@click.command()
@click.argument("bundle", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def verify(bundle: Path) -> None:
    """Rerun a bundle, and say which numbers differ.

    It is unpacked to a fresh folder, which is deleted afterwards, and none of it is run as code.
    Exits with 1 if a file was changed or a number differs, and with 2 if it cannot be rerun.
    """
    with checks() as validate:
        from gaze_platform.export import verify as verifying

        sound = verifying.verify(bundle, validate, track, click.echo)
    click.echo("Verified." if sound else "Not verified.")
    raise click.exceptions.Exit(0 if sound else 1)


@contextmanager
def checks() -> Iterator[object]:
    """The function that runs the checks. Great Expectations loads in the background meanwhile."""
    from gaze_platform.packages import HERE, imports_from

    with imports_from(HERE):
        from expectations.background import validator
    with validator() as validate:
        yield validate
