"""What the UI shows of an asset: columns, their lineage, counts, previews and paths."""

import math
from collections.abc import Mapping
from typing import Any

import dagster as dg
import pandas as pd

from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.steps import STEPS
from gaze_platform.schemas.schema import Schema

_TYPES = {"text": "string", "number": "float", "integer": "int", "boolean": "bool"}
_PREVIEW_ROWS = 50


def _table_schema(schema: Schema) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(c.name, _TYPES[c.kind], c.description) for c in schema.columns]
    )


def columns(schema: Schema, **sources: str) -> dict[str, Any]:
    """An asset's main table. Each of ``sources`` lists the ``asset.column`` behind a column."""
    lineage = {
        name: [dg.TableColumnDep(*source.split(".")) for source in listed.split()]
        for name, listed in sources.items()
    }
    metadata = {"dagster/column_schema": _table_schema(schema), "one row is": schema.description}
    return metadata | (
        {"dagster/column_lineage": dg.TableColumnLineage(lineage)} if lineage else {}
    )


def preview(table: pd.DataFrame, schema: Schema) -> dg.MetadataValue:
    """A table's first rows. Not Markdown, so that users' text stays text."""
    rows = table[schema.names].head(_PREVIEW_ROWS).round(3).astype(object)
    records = rows.where(rows.notna(), None).to_dict("records")
    return dg.MetadataValue.table([dg.TableRecord(r) for r in records], _table_schema(schema))


def numbers(facts: Mapping[str, Any]) -> dict[str, Any]:
    """The facts that are figures, which the UI plots over time."""
    return {
        name: value
        for name, value in facts.items()
        if type(value) in (int, float) and math.isfinite(value)
    }


def described(pipeline: Run, step: str, *previews: Schema) -> dict[str, Any]:
    """A study-wide step's figures, messages and files. The first preview is its main table."""
    manifest = pipeline.ledger.manifest(step)
    metadata = numbers(manifest.facts)
    if previews:
        metadata["dagster/row_count"] = manifest.rows[previews[0].name]
    for kind in ("faults", "warnings"):
        if messages := manifest.facts.get(kind):
            metadata[kind] = dg.MetadataValue.text("\n".join(messages[:_PREVIEW_ROWS]))
    for schema in previews:
        metadata[f"{schema.name}.csv"] = preview(pipeline.stored.table(step, schema.name), schema)
    for name in STEPS[step].files:
        if name in manifest.results:
            metadata[name] = dg.MetadataValue.path(pipeline.study.results / name)
    return metadata | {
        "results": dg.MetadataValue.path(pipeline.study.results),
        "fingerprint": pipeline.ledger.entry(step).key,
        "reused": (step, "") not in pipeline.built,
    }
