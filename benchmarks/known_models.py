"""Makes the table of known models anew: the files that gaze bench ships, and the manual's table.

python -m benchmarks.known_models FOLDER [--data NAME=FOLDER ...]

It scores known_models.toml on each frozen set, in studies under FOLDER. They keep the networks'
outputs, so a stopped run goes on, and after a change to the method it takes minutes.
"""

import json
import re
import warnings
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import click
import numpy as np
import pandas as pd

import gaze_platform as gp
from gaze_platform.bench import known, leaderboard, studies
from gaze_platform.bench.sets import SETS
from gaze_platform.cli.importing import data_option
from gaze_platform.cli.terminal import track
from gaze_platform.quality.verdicts import validate_plainly
from gaze_platform.report.wording import figure
from gaze_platform.settings.hub import HubSettings

MODELS = Path(__file__).with_suffix(".toml")
PAGE = Path(__file__).parents[1] / "docs/bench.md"
#: More than processors differ in their rounding.
TOLERANCE = 2e-4
REFERENCES = ("people", "edges", "position")


def scores_of(root: Path) -> known.Scores:
    return studies.score(root, validate_plainly, track, ("reference_bits", "model_bits"))[0]


def seeded_bits() -> dict[str, float]:
    """Each figure of a small simulated study. A change to the method changes some of them."""
    rng, rows, maps, images = np.random.default_rng(0), [], {}, {}
    for image in map(str, range(13)):
        spots = rng.uniform(20, [140, 100], (2, 2))
        images[image] = rng.integers(0, 40, (120, 160), np.uint8)
        images[image][int(spots[0, 1]) : int(spots[0, 1]) + 9, int(spots[0, 0]) :] = 255
        for task, spot in zip("ab", spots, strict=True):
            points = rng.normal(spot, 25, (60, 2))
            maps[image + task] = np.histogram2d(*points.T[::-1], (9, 12), [(0, 120), (0, 160)])[0]
            for subject in "pqrs":
                for x, y in rng.normal(spot, 14, (rng.integers(1, 9), 2)):
                    rows.append((subject, image + task, image, x, y, rng.integers(40, 400)))
    columns = ["subject", "question_id", "image_id", "x_px", "y_px", "duration_ms"]
    fixations = pd.DataFrame(rows, columns=columns)
    regions = gp.grid_regions(fixations.assign(image_width=160, image_height=120), 8, 6)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # some trials are too short, on purpose
        bits = gp.evaluate(fixations, regions, {"model": maps}, images=images)["bits"]
    return {
        f"{row.model} beyond {row.beyond}: {column}": round(getattr(row, column), 5)
        for row in bits.query("group == 'all'").itertuples()
        for column in ("bits", "bits_high")
    }


def write_table(scores: dict[str, known.Scores], before: dict, seeded: dict[str, float]) -> None:
    """The method's version rises if the seeded study or the reading of networks has changed."""
    same = (
        before.get("networks") == HubSettings.version and before["seeded"].keys() == seeded.keys()
    )
    same = same and all(abs(seeded[n] - before["seeded"][n]) < TOLERANCE for n in seeded)
    record = {
        "method": before.get("method", 0) + (not same),
        "networks": HubSettings.version,
        "seeded": before["seeded"] if same else seeded,
        "libraries": {name: version(name) for name in HubSettings.libraries},
        "sets": {name: {"about": s.about, "wording": s.wording} for name, s in scores.items()},
    }
    rows = pd.concat(
        (bits * known.SCALE).round().astype("int16").to_frame("bits").reset_index().assign(**names)
        for name, own in scores.items()
        for (model, beyond), bits in own.bits.items()
        for names in [{"set": name, "model": model, "beyond": beyond}]
    )
    options = {"compression": "zstd", "compression_level": 19, "index": False}
    rows.to_parquet(known.FOLDER / "known.parquet", **options)
    (known.FOLDER / "known.json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def markdown() -> str:
    """The shipped bits beyond position, as the manual has them."""
    columns = {}
    for name in SETS:
        shipped = known.shipped(name)
        about = {key: own for key, own in shipped.about.items() if own["kind"] != "model"}
        rows = leaderboard.board(name, Path(), replace(shipped, about=about), []).rows
        columns[f"`{name}`"] = rows.query("beyond == 'position'").set_index("label").bits
    table = pd.concat(columns, axis=1).map(figure).reset_index(names="Bits beyond position")
    lines = (table.columns, ["---"] * table.shape[1], *table.to_numpy())
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
@data_option
def main(folder: Path, copies: dict[str, Path]) -> None:
    models, scores = studies.named_models([str(MODELS)]), {}
    for name, own in SETS.items():
        own.make_study(folder / name, copies.get(name), track)
        studies.add_models(folder / name, models, ())
        scores[name] = scores_of(folder / name)
        if unlike := {*scores[name].bits.columns.unique(0)} ^ {*models, *REFERENCES}:
            raise click.ClickException(f"{name} has other models than {MODELS.name}: {unlike}")
    before = known.record() if (known.FOLDER / "known.json").exists() else {}
    write_table(scores, before, seeded_bits())
    page = re.sub(r"\| Bits beyond.*\n(\|.*\n)+", markdown(), PAGE.read_text("utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    click.echo(f"Wrote version {known.record()['method']}. Check the sentences of {PAGE}.")


if __name__ == "__main__":
    main()
