"""What the UI shows of an asset: columns, their lineage, figures, previews and links."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import dagster as dg

from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import STEPS, Step
from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    import pandas as pd

_TYPES = {"text": "string", "number": "float", "integer": "int", "boolean": "bool"}
_TYPES["array"] = "array"
_PREVIEW_ROWS = 50


def kinds(step: Step, mcan: bool | None, checked: bool) -> set[str]:
    stored_as = (
        "html" if any(name.endswith(".html") for name in step.files + step.drafts) else "parquet"
    )
    stored_as = "json" if step.files and not step.tables and stored_as != "html" else stored_as
    return {stored_as, *["pytorch"] * bool(mcan), *["greatexpectations"] * checked}


def _table_schema(schema: Schema) -> dg.TableSchema:
    return dg.TableSchema(
        [dg.TableColumn(c.name, _TYPES[c.kind], c.description) for c in schema.columns]
    )


def columns(schema: Schema | None = None, /, **sources: str) -> dict[str, Any]:
    """An asset's main table. Each of ``sources`` lists the ``asset.column``s behind a column."""
    if schema is None:
        return {}
    lineage = {
        name: [dg.TableColumnDep(*source.split(".")) for source in listed.split()]
        for name, listed in sources.items()
    }
    metadata = {"dagster/column_schema": _table_schema(schema), "one row is": schema.description}
    return metadata | (
        {"dagster/column_lineage": dg.TableColumnLineage(lineage)} if lineage else {}
    )


def _preview(table: "pd.DataFrame", schema: Schema) -> dg.MetadataValue:
    """A table's first rows. Not Markdown, so that users' text stays text."""
    rows = table[schema.names].head(_PREVIEW_ROWS).round(3).astype(object)
    records = rows.where(rows.notna(), None).to_dict("records")
    return dg.MetadataValue.table([dg.TableRecord(r) for r in records], _table_schema(schema))


def numbers(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata that is a figure, which the UI plots over time."""
    return {name: v for name, v in metadata.items() if type(v) in (int, float) and math.isfinite(v)}


def data_version(store: OutputStore, step: Step, parts: list[str]) -> str:
    shared = [name for name, other in STEPS.items() if other.asset == step.name and other.results]
    versions = [store.version(step.name, part) for part in parts] + list(map(store.version, shared))
    return versions[0] if step.per == "study" and not shared else fingerprint(versions)


def described(runner: Runner, step: Step, parts: list[str]) -> dict[str, Any]:
    """The figures, messages and files of an asset that has no partitions."""
    manifests = {part: runner.store.manifest(step.name, part) for part in parts}
    built = {part: m.metadata for part, m in manifests.items() if (step.name, part) in runner.built}
    shown: dict[str, Any] = {"reused": not built}
    if step.tables:
        shown["dagster/row_count"] = sum(
            m.rows.get(step.tables[0].name, 0) for m in manifests.values()
        )
    if step.per == "model":
        shown["models"] = {name: m.metadata.get("fault", "ok") for name, m in manifests.items()}
    if "gpu" in step.keywords and step.per == "model":
        devices = {m.metadata.get("device", "") for m in manifests.values()} - {""}
        shown["device"] = ", ".join(sorted(devices)) or "none"
        shown["questions computed"] = sum(
            metadata.get("computed", 0) for metadata in built.values()
        )
    if step.per != "study":
        return shown
    manifest, tables = manifests[""], runner.store.tables(step.name)
    for kind in filter(manifest.metadata.get, ("faults", "warnings")):
        shown[kind] = dg.MetadataValue.text("\n".join(manifest.metadata[kind][:_PREVIEW_ROWS]))
    for schema in step.tables[:3]:
        shown[f"{schema.name}.csv"] = _preview(tables[schema.name], schema)
    for name in step.files:  # gaze ui serves results/ on its own port
        for path in filter(manifest.results.__contains__, (name, f"{name}/index.html")):
            shown[path] = dg.MetadataValue.url(f"/results/{path}")
    return numbers(manifest.metadata) | shown
