"""``gaze look``."""

from pathlib import Path
from typing import Any

import click

from gaze_platform.errors import GazeError, printable


@click.command()
@click.argument("model")
@click.argument("picture", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("question", default="")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png, .jpg, .pdf or .svg file.  [default: the picture's name, ending in .look.png]",
)
@click.option("--tokens", help="Whose attention: answer (the default), question or last.")
@click.option("--attention", help="The attribution method, such as raw or relative.")
@click.option("--layer", "layers", type=int, multiple=True, help="From 0; can be repeated.")
@click.option("--prompt", help="The text that the model gets, with {question} in it.")
@click.option("--max-answer-tokens", type=int, help="Where an answer is cut off.")
@click.option("--max-pixels", type=int, help="For a model that takes pictures at their own size.")
@click.option("--tiles", type=int, help="Along each side, for SmolVLM and Idefics3.")
@click.option("--revision", help="A branch, tag or commit of the model.")
@click.option("--device", help="cpu, mps, cuda or cuda:N.")
@click.option("--precision", help="float32 or bf16.")
def look(model: str, picture: Path, question: str, out: Path | None, **settings: Any) -> None:
    """Draw where a pretrained model looks, for each word of its answer.

    MODEL is a name on Hugging Face, or a folder. It needs no study.
    """
    import matplotlib

    import gaze_platform

    out = out or Path(f"{picture.stem}.look.png")
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg", ".pdf", ".svg"):
        raise GazeError(f"--out {out}: end it with .png, .jpg, .pdf or .svg.")
    if out.exists() and out.samefile(picture):
        raise GazeError(f"--out {out} is the picture itself. Name another file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    given = {name: value for name, value in settings.items() if value not in (None, ())}
    found = gaze_platform.look(model, picture, question, **given)
    matplotlib.use("agg")
    found.plot().savefig(out, dpi=150)
    if found.answer is not None:
        click.echo(printable(found.answer))
    if found.cut_off:
        click.echo("The answer was cut off. Raise --max-answer-tokens for more.", err=True)
    click.echo(f"Wrote {out}", err=True)
