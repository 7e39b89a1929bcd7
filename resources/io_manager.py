"""Loading an asset as a dict of DataFrames by table name."""

from typing import Any

import dagster as dg

from gaze_platform.engine.entries import latest_entries
from gaze_platform.engine.step import STEPS
from gaze_platform.engine.tables import Parts
from gaze_platform.errors import list_first
from resources.study import StudyResource

#: Not the default's key, under which it would also be given a lab's own outputs.
KEY = "gaze_io_manager"
#: In an asset's metadata: the name of its step.
STEP = "step"


class TablesIOManager(dg.ConfigurableIOManager):
    """Reads an asset as it was last materialized. It only reads, and takes no lock.

    A table of several sessions or models has their names in a column `session` or `model`.
    """

    study: StudyResource

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """The step has stored it already."""

    def load_input(self, context: dg.InputContext) -> dict[str, Any]:
        assert context.upstream_output
        name, step = (
            context.asset_key.path[-1],
            STEPS[context.upstream_output.definition_metadata[STEP]],
        )
        entries = latest_entries(self.study.root / "derived" / step.name)
        wanted = context.asset_partition_keys if context.has_asset_partitions else list(entries)
        parts = {}
        for part in wanted if step.per != "study" else [""]:
            if part in entries and (manifest := entries[part].manifest()):
                parts[part] = entries[part].tables(manifest)
        if lacking := [
            part or "this study"
            for part in wanted or [""] * (step.per == "study")
            if part not in parts
        ]:
            raise dg.Failure(f"{name} is not materialized for {list_first(lacking)}.")
        if step.name == "attention":  # which two assets share
            parts = {
                k: v
                for k, v in parts.items()
                if v.metadata.get("is_mcan") == (name == "mcan_attention")
            }
        shared = (own.name for own in STEPS.values() if own.asset == step.name and own.results)
        latest = (latest_entries(self.study.root / "derived" / other).get("") for other in shared)
        further = {
            n: t for e in latest if e and (m := e.manifest()) for n, t in e.tables(m).items()
        }
        return further | dict(
            parts[""] if step.per == "study" else Parts(parts, step.per, step.tables)
        )
