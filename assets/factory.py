"""Making an asset of a step."""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from assets import describing, external, graph, partitions
from expectations.asset_checks import check_results, check_specs
from gaze_platform.engine.plan import PARTITIONED
from gaze_platform.engine.runner import ResultsInUse, Runner
from gaze_platform.engine.step import Step
from gaze_platform.errors import GazeError
from gaze_platform.steps import STEPS
from resources import io_manager

#: The priority of an asset that the first quality page rests on.
URGENT = 1


def step_asset(
    name: str,
    group: str,
    *,
    mcan: bool | None = None,
    priority: int = 0,
    lineage: Mapping[str, str] | None = None,
) -> dg.AssetsDefinition:
    """The asset that builds this step, after those that name it as their asset, and checks it.

    ``mcan`` takes the models of that kind, or the others. Of the assets that are ready, the one
    with the highest ``priority`` goes first. ``lineage`` names the ``asset.column``s behind each
    column of its main table.
    """
    step = STEPS[name]
    (key,) = graph.keys_of(name, mcan)
    checks, helpers = graph.checks_of(name), graph.helpers_of(name)
    lineage = lineage or step.lineage
    partitioned = step.name in PARTITIONED
    spec = dg.AssetSpec(
        key,
        deps=graph.deps(key, lineage),
        description=inspect.getdoc(step.function),
        group_name=group,
        code_version=step.code_version,
        partitions_def=partitions.sessions if partitioned else None,
        kinds=describing.kinds(step, mcan, bool(checks)),
        metadata={
            io_manager.STEP: step.name,
            "reads": ", ".join(sorted(graph.reads(key))),
            **describing.columns(*(step.tables + step.stored)[:1], **lineage),
        },
        skippable=True,
    )

    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        runner: Runner = context.resources.runner
        store, models = runner.store, runner.store.study.settings.models
        parts = context.partition_keys if partitioned else store.parts(step.per)
        parts = [p for p in parts if mcan is None or (models[p].kind == "mcan") == mcan]
        if step.name == "quality_report":
            context.resources.lab.collect_checks(context.instance, store)
        for each, own in [*((h, store.parts(h.per)) for h in helpers), (step, parts)]:
            if not _build(context, runner, each, own):
                return
            selected = context.job_def.asset_layer.selected_asset_keys
            for later in (other for other in STEPS.values() if other.background):
                if dg.AssetKey(later.asset or later.name) in selected:
                    runner.begin(later.name)
        external.report(context.instance, store)
        if partitioned:
            yield dg.Output(None, key)
            partitions.report(context, runner, step, parts)
            return
        if dg.AssetKey(key) in context.selected_asset_keys:
            version = dg.DataVersion(describing.data_version(store, step, parts))
            # Dagster looked up its inputs' versions before this run had reported them.
            given = {dep.asset_key.path[0] for dep in spec.deps}.intersection(external.SHOWN)
            tags = {
                f"dagster/input_data_version/{n}": external.latest_version(context.instance, n)
                for n in given
            }
            yield dg.Output(
                None, key, describing.described(runner, step, parts), version, tags=tags
            )
        if step.name == "session_quality":
            partitions.report_rejections(context, runner)
        for check in checks:
            if _build(context, runner, check, [""]):
                results = check_results(check.checks, store.tables(check.name)["checks"])
                chosen = {selected.name for selected in context.selected_asset_check_keys}
                yield from (result for result in results if result.check_name in chosen)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.BetaWarning)  # backfill policies
        return dg.multi_asset(
            name=key,
            outs={
                key: dg.AssetOut.from_spec(
                    spec.replace_attributes(deps=[]),
                    dagster_type=Any,
                    is_required=False,
                    io_manager_key=io_manager.KEY,
                )
            },
            deps=spec.deps,
            check_specs=[spec for check in checks for spec in check_specs(check.checks, key)],
            can_subset=bool(checks),
            partitions_def=spec.partitions_def,
            backfill_policy=dg.BackfillPolicy.single_run() if partitioned else None,
            required_resource_keys={
                "runner",
                "lab",
                *{"gpu", "cluster"}.intersection(step.keywords),
            },
            op_tags={"dagster/priority": str(priority - step.background)},
        )(materialize)


def _build(context: dg.AssetExecutionContext, runner: Runner, step: Step, parts: list[str]) -> bool:
    """Build the step; False if it is left to the next run. A user's fault fails in plain words."""
    try:
        runner.build(step.name, parts)
    except ResultsInUse as error:
        context.log.warning(str(error))
        return False
    except GazeError as error:
        raise dg.Failure(str(error), allow_retries=False) from None
    return True
