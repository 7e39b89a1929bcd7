"""Showing models under their ``label``. The result files keep their names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from gaze_platform.report.results import Results


@dataclass(frozen=True)
class Labelled(Mapping[str, pd.DataFrame]):
    """Tables with labels in place of the models' names. Each is read only when it is asked for."""

    tables: Mapping[str, pd.DataFrame]
    labels: Mapping[str, str]

    def __getitem__(self, name: str) -> pd.DataFrame:
        table = self.tables[name]
        columns = ("model", "other", "better") if "model" in table else ("target",)
        own = table["kind"] != "baseline" if "kind" in table else True
        changed = {
            column: table[column].mask(own & labels.notna(), labels)
            for column in table.columns.intersection(columns if self.labels else [])
            if (labels := table[column].map(self.labels)).notna().any()
        }
        return table.assign(**changed) if changed else table

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)


def labelled(results: Results) -> Results:
    """The same results, as if each model were named by its label."""
    labels = results.settings.labels()
    names = {label: name for name, label in labels.items()}
    models = {labels.get(name, name): own for name, own in results.settings.models.items()}
    return replace(
        results,
        settings=results.settings.model_copy(update={"models": models}),
        tables=Labelled(results.tables, labels),
        selection=Labelled({"": results.selection}, labels)[""],
        model_metadata={
            labels.get(name, name): own for name, own in results.model_metadata.items()
        },
        attention=lambda name: results.attention(names.get(name, name)),
        predictions=lambda name, asked: results.predictions(names.get(name, name), asked),
    )
