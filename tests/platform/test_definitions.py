"""The graph that the UI shows."""

from itertools import pairwise

import dagster as dg

from assets.external import SHOWN
from gaze_platform.definitions import defs
from gaze_platform.engine.plan import PARTITIONED


def test_the_lineage_runs_from_recordings_to_the_report():
    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.path[0]: spec for spec in defs.resolve_all_asset_specs()}
    parents = {name: {dep.asset_key.path[0] for dep in s.deps} for name, s in specs.items()}
    chain = ["recordings", "raw_sessions", "filtered_gaze", "quantized_gaze", "session_quality"]
    chain += ["ground_truth", "model_scores", "metric_tables", "quality_report"]
    assert all(parent in parents[child] for parent, child in pairwise(chain))
    assert {"mcan_attention", "other_attention"} <= parents["metric_tables"]
    assert {"image_regions", "checkpoints"} <= parents["mcan_attention"]
    assert {"raw_sessions", "selection", "question_bank"} == parents["shown_questions"]
    assert {name for name, spec in specs.items() if spec.partitions_def} == set(chain[1:4])
    assert all(spec.description and spec.group_name != "default" for spec in specs.values())


def test_each_asset_follows_all_that_it_reads_also_in_a_run_without_partitions():
    specs = {spec.key.path[0]: spec for spec in defs.resolve_all_asset_specs()}

    def before(name, skipped):
        parents = {dep.asset_key.path[0] for dep in specs[name].deps} - skipped
        return parents.union(*(before(parent, skipped) for parent in parents))

    for name in specs.keys() - set(SHOWN):
        read = set(specs[name].metadata["reads"].split(", "))
        assert read <= before(name, set())
        assert read - {*PARTITIONED, *SHOWN} <= before(name, set(PARTITIONED)), name


def test_the_bits_are_computed_from_the_filtered_gaze_and_their_lineage_says_so():
    specs = {spec.key: spec for spec in defs.resolve_all_asset_specs()}
    chain = map(dg.AssetKey, ["filtered_gaze", "trial_maps", "model_bits", "bits"])
    for parent, child in pairwise(chain):
        lineage = specs[child].metadata["dagster/column_lineage"].deps_by_column
        named = {dep.asset_key for deps in lineage.values() for dep in deps}
        assert parent in named and named <= {dep.asset_key for dep in specs[child].deps}


def test_column_lineage_names_columns_that_exist():
    metadata = {spec.key: spec.metadata for spec in defs.resolve_all_asset_specs()}

    def columns(key):
        return {column.name for column in metadata[key]["dagster/column_schema"].columns}

    traced = {
        k: m["dagster/column_lineage"] for k, m in metadata.items() if "dagster/column_lineage" in m
    }
    assert len(traced) >= 8
    for key, lineage in traced.items():
        assert lineage.deps_by_column.keys() <= columns(key)
        for deps in lineage.deps_by_column.values():
            assert all(dep.column_name in columns(dep.asset_key) for dep in deps)
