"""The tables of docs/results.md: pretrained models against real gaze.

python -m benchmarks.real_results TASKVIS OSIE WINOGRAD FOLDER

The first three are the data sets' folders. The studies are made in FOLDER; if it is stopped, run it
again.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

from gaze_platform import read_results
from gaze_platform.analyses.bits.findings import share

#: The commits with which the page was made.
NETWORKS = {
    "dinov2": ("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "vit": ("google/vit-base-patch16-224", "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3"),
    "siglip": ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    "smolvlm": ("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"),
}
#: Each model is a network and a reading, with a hyphen between. The network alone is the default.
ON_BOTH = ("dinov2", "dinov2-raw", "dinov2-rollout", "vit", "vit-raw", "vit-rollout")
SMOLVLM = ("smolvlm", *(f"smolvlm-{r}" for r in ("raw", "rollout", "gradient", "relative")))
SCANNED = ("dinov2-raw", "vit-raw", "smolvlm")
PROBED, PROBED_PHOTOS = "vit", 30
MODELS = {
    "osie": ON_BOTH,
    "winograd": ("dinov2", "dinov2-raw", "vit", "siglip"),
    "taskvis": (*SMOLVLM, *ON_BOTH, "siglip"),
}


def gaze(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "gaze_platform", *map(str, arguments)], check=True)


def make_study(study: Path, data: Path, models: tuple[str, ...]) -> None:
    if (study / "study.toml").exists():
        return
    gaze("import", study, data)
    with (study / "study.toml").open("a", encoding="utf-8") as settings:
        for model in models:
            network, _, reading = model.partition("-")
            name, revision = NETWORKS[network]
            scan = model in SCANNED and study.name != "winograd"
            own = {"kind": "hub", "name": name, "revision": revision, "scan": scan}
            own |= {"attention": reading} if reading else {}
            lines = (f"{key} = {json.dumps(value)}\n" for key, value in own.items())
            settings.write(f"\n[models.{model}]\n{''.join(lines)}")


def keep_first_photos(study: Path, whole: Path) -> None:
    """In a second study of the same gaze, which takes over the first one's network outputs."""
    trials = read_results(whole)["trials"]
    later = trials[~trials.question_id.isin(sorted(set(trials.question_id))[:PROBED_PHOTOS])]
    rows = later[["session", "question_id"]].assign(reason="not among the photos to probe")
    rows.to_csv(study / "exclusions.csv", index=False)
    shutil.copytree(whole / "derived/networks", study / "derived/networks", dirs_exist_ok=True)


def cell(rows: pd.DataFrame) -> str:
    """Bits with their interval, in bold if they are shown."""
    for row in rows.itertuples():
        if row.bits_low == row.bits_high == 0:
            return "0"
        shown = row.shown_jointly if row.kind == "model" else row.shown
        bits = f"**{row.bits:.2f}**" if shown else f"{row.bits:.2f}"
        return f"{bits} ({row.bits_low:.2f} to {row.bits_high:.2f})".replace(
            "-0.00", "0.00"
        ).replace("-", "−")
    return ""


def print_tables(folder: Path) -> None:
    results = {name: read_results(folder / name) for name in MODELS}
    for data, own in results.items():
        rows = own["bits"].query("group == 'all' and beyond != 'uniform'")
        first = rows[rows.beyond == "position"].sort_values("bits", ascending=False)
        comparisons = rows.beyond.unique()
        print(f"\n### {data}\n\n{own['findings'].sentence[0]}\n")
        print("| |", " | ".join(f"Beyond `{name}`" for name in comparisons), "| Share |")
        print("|---" * (len(comparisons) + 2) + "|")
        for row in first.itertuples():
            same = rows[rows.model == row.model]
            cells = [cell(same[same.beyond == name]) for name in comparisons]
            cells += [share(row) if row.shown and row.kind != "people" else ""]
            print(f"| `{row.model}` | {' | '.join(cells)} |")
    for data, own in results.items():
        layers = own["layer_bits"].pivot_table(["bits", "sink_share"], "layer", ["model", "beyond"])
        print(f"\n{data}, by layer\n{layers.round(2).to_string()}")
    print(f"\n{read_results(folder / 'probe')['probe'].round(2).to_string(index=False)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("taskvis", "osie", "winograd", "folder"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    for name, models in MODELS.items():
        make_study(given.folder / name, getattr(given, name), models)
        gaze("run", given.folder / name)
    probe = given.folder / "probe"
    make_study(probe, given.osie, (PROBED,))
    keep_first_photos(probe, given.folder / "osie")
    gaze("probe", probe, "--model", PROBED)
    print_tables(given.folder)


if __name__ == "__main__":
    main()
