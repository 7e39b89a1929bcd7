"""Building steps in memory on top of a study's stored outputs, while a run may hold its lock."""

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.entries import Entry, Manifest
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import STEPS, with_upstream
from gaze_platform.engine.study import Study
from gaze_platform.engine.tables import Output, Tables


class Draft(OutputStore):
    """It writes nothing. What an ``earlier`` draft has made is reused where it still holds."""

    def __init__(self, study: Study, validate: object, earlier: "Draft | None" = None) -> None:
        super().__init__(study)
        self._runner = Runner(self, None, Cluster(study.root), validate=validate)
        self.made: dict[Entry, Output] = {}
        self._earlier = earlier.made if earlier else {}
        self._unscored_before = earlier and earlier.study.unscored_files
        if earlier:
            study.digest.learn_from(earlier.study.digest)

    def is_built(self, name: str, part: str = "", eager: bool = True) -> bool:
        per_session = STEPS[name].per == "session"
        return (per_session and self.entry(name, part) in self._earlier) or super().is_built(
            name, part, eager
        )

    def build(self, last: str) -> Output | None:
        """Make what is not stored, up to a step. Gives that step's output if it was made."""
        for name in with_upstream([last]):
            step = STEPS[name]
            # The list of files that wait is in no fingerprint, but changes the quality page.
            is_listed = step.per == "session" or self._unscored_before == self.study.unscored_files
            for part in self.parts(step.per):
                entry = self.entry(name, part)
                if entry in self.made:
                    continue
                # A page is stored only in results/, where a run may have written another since.
                if not step.drafts and super().is_built(
                    name, part, "unscored_files" in step.keywords
                ):
                    continue
                output = self._earlier.get(entry) if is_listed else None
                self._keep(entry, output or self._runner.job(step, part)())
        return self.made.get(self.entry(last))

    def _keep(self, entry: Entry, output: Output) -> None:
        self.made[entry], self._tables[entry] = output, Tables.of(output)
        unscored = self.study.unscored_files
        self._manifests[entry] = Manifest(dict(output.metadata), {}, {}, {}, unscored, "")
