"""New models among the known ones: the tables, the sentences and the page."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gaze_platform.analyses.bits import across
from gaze_platform.analyses.bits.estimates import difference, estimate, joint_alpha
from gaze_platform.analyses.bits.findings import BEYOND
from gaze_platform.analyses.bits.schemas import ESTIMATE
from gaze_platform.analyses.bits.tables import figures
from gaze_platform.bench.known import SCALE, Scores, record, shipped
from gaze_platform.bench.sets import SETS
from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import write_csv, write_text
from gaze_platform.metrics.lattice import TrialMaps
from gaze_platform.report.drawing import NARROW, WIDE, drawn
from gaze_platform.report.page import data_uri, render
from gaze_platform.report.sources import Sources
from gaze_platform.report.wording import figure, listed
from gaze_platform.schemas.dataframes import as_table, stacked
from gaze_platform.schemas.schema import Column, Schema, with_interval

_NAMES = (
    Column("set", "text", "The frozen set"),
    Column("model", "text", "A model's name, people, or edges"),
    Column("known", "boolean", "Whether the row is shipped, and not from this folder's studies"),
    Column("beyond", "text", "The comparison: position, edges or other-questions"),
)
LEADERBOARD = Schema(
    "leaderboard",
    "The gaze that a model, the edges or other people explain on one set, in one comparison",
    (
        *_NAMES,
        *ESTIMATE,
        Column("place", "integer", "A model's, among all in this comparison; equals share one"),
        Column("kind", "text", "model, baseline or people"),
        Column("label", "text", "What the page calls it"),
        Column("revision", "text", "Of a model's weights"),
        Column("settings", "text", "A model's table in study.toml, as JSON"),
        Column("method", "integer", "The version of the method"),
    ),
)
DIFFERENCES = Schema(
    "differences",
    "A new model's bits less those of another row, on the same trials",
    (
        *(column for column in _NAMES if column.name != "known"),
        Column("other", "text", "The other row's name"),
        Column("other_known", "boolean", "Whether that row is shipped"),
        *with_interval("difference", "In bits", "interval; all of the model's hold at 95%"),
        Column("standing", "text", "above or below where that is shown; else empty"),
    ),
)
_LABELS = {"people": "other people", "edges": "edges alone"}
#: Bits that differ by less are equal: the shipped ones are rounded, and processors round unalike.
_SLACK = 1 / SCALE


@dataclass(frozen=True)
class Board:
    """One set's rows of the two tables, and why any of its study's models has none."""

    rows: pd.DataFrame
    differences: pd.DataFrame
    faults: list[str]

    def gaps(self) -> pd.DataFrame:
        """The differences, with the ``label`` of the other row and in its order."""
        others = self.rows.rename(columns={"model": "other", "known": "other_known"})
        gaps = others[["other", "other_known", "beyond", "label"]].merge(self.differences)
        return gaps.sort_values(["model", "beyond"], key=lambda c: c.factorize()[0], kind="stable")

    def sentences(self) -> Iterator[str]:
        """For each new model: its place, and the differences that are shown."""
        ranked = self.rows[self.rows.beyond == "position"]
        gaps = self.gaps().query("beyond == 'position'")
        for row in ranked[~ranked.known].itertuples():
            own = gaps[gaps.model == row.model]
            sides = {"below": "It is shown below", "above": "It is shown above"}
            sides[""] = "No difference is shown from"
            words = [
                f"{text} {listed(labels, limit=len(labels))}."
                for side, text in sides.items()
                if len(labels := own.label[own.standing == side])
            ]
            yield (
                f"{row.label} takes place {row.place} of {ranked.place.count()}, with "
                f"{figure(row.bits)} bits ({figure(row.bits_low)} to {figure(row.bits_high)}). "
            ) + " ".join(words)

    def cells(self) -> list[list[str]]:
        """The table for a reader. Its first row has the headings."""
        made = [beyond for beyond in BEYOND if beyond in set(self.rows.beyond)]
        table = [["", "Place", *(f"Beyond {BEYOND[beyond]}" for beyond in made)]]
        for _, own in self.rows.groupby(["model", "known"], sort=False):
            found = {row.beyond: _cell(row) for row in own.itertuples()}
            place = figure(own.place.iloc[0], 0)
            table.append([own.label.iloc[0], place, *(found.get(beyond, "") for beyond in made)])
        return table


def _cell(row: Any) -> str:
    ends = f"({figure(row.bits_low)} to {figure(row.bits_high)})"
    return "0" if row.bits_low == row.bits_high else f"{figure(row.bits)} {ends}"


def board(name: str, study: Path, new: Scores, faults: list[str]) -> Board:
    """The known rows of a set, with the models of its study among them."""
    known = shipped(name)
    columns = {(n, True, b): own for (n, b), own in known.bits.items() if n != "position"}
    about = {(model, True): own for model, own in known.about.items()}
    _refuse_changed_set(study, new, known)
    for model in (model for model, own in new.about.items() if own["kind"] == "model"):
        if model not in new.bits:
            faults = [*faults, f"{model} has no place: it was not scored."]
        elif len(lacking := new.bits.index[new.bits[model].position.isna()].unique("question_id")):
            faults = [*faults, f"{model} has no place: it lacks maps of {list_first(lacking)}."]
        else:
            label = f"{new.about[model]['label'] or model} (new)"
            about[model, False] = new.about[model] | {"label": label}
            bits = new.bits[model].reindex(known.bits.index)
            columns |= {(model, False, beyond): own for beyond, own in bits.items()}
    trials = TrialMaps(known.bits.index.to_frame(index=False), None)
    by_trial = {key: own.reset_index(drop=True) for key, own in columns.items()}
    found = {key: mean for key, own in by_trial.items() if (mean := estimate(trials, own))}
    rows = pd.DataFrame(
        {"set": name, "model": model, "known": is_known, "beyond": beyond}
        | {"label": _LABELS.get(model), "method": record()["method"]}
        | about[model, is_known]
        | {"settings": json.dumps(about[model, is_known].get("settings", {}))}
        | figures(mean)
        for (model, is_known, beyond), mean in found.items()
    )
    gaps = (gap | {"set": name} for key in found if not key[1] for gap in _gaps(key, found))
    return Board(_placed(rows), as_table(gaps, DIFFERENCES), faults)


def _refuse_changed_set(study: Path, new: Scores, known: Scores) -> None:
    """People and the edges must explain each trial as they did, or no two rows would compare."""
    names = [name for name, own in new.about.items() if own["kind"] != "model"]
    wanted = [name for name, own in known.about.items() if own["kind"] != "model"]
    same = (new.wording, {*names}) == (known.wording, {*wanted})
    if not same or not ((new.bits[names] - known.bits[names]).abs() < 10 * _SLACK).all(axis=None):
        raise GazeError(
            f"{study} is no longer the frozen set: its gaze, pictures, questions or settings were "
            "changed, so its bits do not compare with the known ones. Undo that, or name another "
            "--out."
        )


def _placed(rows: pd.DataFrame) -> pd.DataFrame:
    """With each model's place, in the order of the bits beyond position."""
    for _, own in rows[rows.kind == "model"].groupby("beyond"):
        rows.loc[own.index, "place"] = [1 + (own.bits > b + _SLACK).sum() for b in own.bits]
    order = rows[rows.beyond == "position"].sort_values("bits", ascending=False, kind="stable")
    rows = rows.iloc[rows.beyond.map(list(BEYOND).index).argsort(kind="stable")]
    return as_table(order[["model", "known"]].merge(rows, how="left"), LEADERBOARD)


def _gaps(key: tuple[str, bool, str], found: Mapping[Any, Any]) -> Iterator[dict[str, Any]]:
    """One model against every other row of a comparison. These are one family."""
    others = [other for other in found if other != key and other[2] == key[2]]
    gaps = {other: difference(found[key], found[other]) for other in others}
    alpha = joint_alpha(gaps.values())
    for (other, is_known, beyond), gap in gaps.items():
        low, high = gap.bits - gap.margin(alpha), gap.bits + gap.margin(alpha)
        names = {"model": key[0], "beyond": beyond, "other": other, "other_known": is_known}
        standing = "above" if low > _SLACK else "below" if high < -_SLACK else ""
        ends = {"difference_low": low, "difference_high": high, "standing": standing}
        yield names | ends | {"difference": gap.bits}


def write(folder: Path, boards: Mapping[str, Board]) -> None:
    """``leaderboard.csv``, ``differences.csv`` and ``leaderboard.html``."""
    rows = stacked((own.rows for own in boards.values()), LEADERBOARD)
    write_csv(folder / "leaderboard.csv", rows, LEADERBOARD)
    gaps = stacked((own.differences for own in boards.values()), DIFFERENCES)
    write_csv(folder / "differences.csv", gaps, DIFFERENCES)
    plot = across.plot(rows.assign(study=rows["set"]), dict.fromkeys(boards, "position"))
    uris = [data_uri(drawn(plot, Sources(), s, "svg"), "image/svg+xml") for s in (WIDE, NARROW)]
    figures = {"leaderboard": {"uris": uris, "caption": plot.caption}}
    values = {"boards": boards, "sets": SETS, "rows": rows, "figures": figures, "BEYOND": BEYOND}
    write_text(folder / "leaderboard.html", render("bench", sources=Sources(), **values).decode())
