"""The runner that a run's assets share. It holds the study's lock for the whole run."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import dagster as dg

from expectations.background import validator
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import plan
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.settling import hold_unsettled
from gaze_platform.engine.step import STEPS
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from resources.compute import ClusterResource, GpuResource
from resources.internals import kept_connections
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
                # A run scores the sessions that it was started for. A later one has no partition.
                assert context.instance
                known = set(context.instance.get_dynamic_partitions("sessions"))
                for key in [key for key in study.sessions if key not in known]:
                    study.hold(key, "The next run scores it.")
                store.forget()
            # Great Expectations takes seconds to import, so it starts now if it will be needed.
            started = cache(lambda: stack.enter_context(validator()))
            stale = []
            with suppress(GazeError):  # the asset that meets the fault fails with it
                stale = plan(store).steps
            selected = run.asset_selection
            checked = {STEPS[name].upstream[0] for name in stale if STEPS[name].checks}
            if any(selected is None or dg.AssetKey(name) in selected for name in checked):
                started()

            def validate(*question: Any) -> Any:
                return started()(*question)

            with closing(Runner(store, gpu, cluster, progress, validate)) as runner:
                yield runner
