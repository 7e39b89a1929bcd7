"""The runner that a run's assets share. It holds the study's lock for the whole run."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import Any, TypeVar

import dagster as dg

from expectations.judge import judge
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import plan
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.settling import Watch, hold_unsettled
from gaze_platform.engine.step import STEPS
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from resources.compute import ClusterResource, GpuResource
from resources.connections import kept_connections
from resources.runs import from_sensor
from resources.study import StudyResource

T = TypeVar("T")


class RunnerResource(dg.ConfigurableResource[Runner]):
    """Builds each step that is out of date, and reuses the stored outputs that are not.

    Nest it in no other resource: Dagster would enter it twice, and it would wait for its own lock.
    """

    study: StudyResource
    gpu: GpuResource
    cluster: ClusterResource

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Runner]:
        run, log = context.run, context.log
        assert run and log

        def progress(items: Iterable[T], label: str, total: int) -> Iterable[T]:
            log.info(f"{label}: {total:,}")
            return items

        with kept_connections(), ExitStack() as stack:
            try:
                study = stack.enter_context(open_study(self.study.root, log.info))
                store, gpu, cluster = OutputStore(study), self.gpu.of(study), self.cluster.of(study)
            except GazeError as error:
                raise dg.Failure(str(error)) from None
            if from_sensor(run):
                hold_unsettled(store)
            # Great Expectations takes seconds to import, so it starts now if it will be needed.
            started = cache(lambda: stack.enter_context(judge()))
            selected = run.asset_selection
            checked = {STEPS[name].upstream[0] for name in plan(store).steps if STEPS[name].checks}
            if any(selected is None or dg.AssetKey(name) in selected for name in checked):
                started()

            def validate(*question: Any) -> Any:
                return started()(*question)

            watch = Watch(study) if from_sensor(run) else None
            with closing(Runner(store, gpu, cluster, progress, validate, watch)) as runner:
                yield runner
