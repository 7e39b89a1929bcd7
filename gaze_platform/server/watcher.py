"""Checks new sessions beside Dagster, so that a subject never waits for a run or a network.

It only reads. Its quality page is served and never written, since a run owns ``results/``.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gaze_platform.engine.draft import Draft
from gaze_platform.engine.entries import LATEST
from gaze_platform.engine.redaction import Redactor
from gaze_platform.engine.results import why_stopped
from gaze_platform.engine.settling import QUIET_S, hold_unsettled
from gaze_platform.engine.study import Study
from gaze_platform.errors import GazeError, Transient
from gaze_platform.io.files import visible_files
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.steps.sources import region_images

#: Inputs that ``settled_files`` leaves out are looked at this often.
_LOOK_EVERY_S = 5


def settled_files(root: Path) -> set[tuple[str, int, int]]:
    """The files at the top of a study and in ``recordings/``, except those being written.

    So this changes once a new file is whole, and not while the recorder adds to one.
    """
    found, now = set(), time.time()
    paths = [os.path.join(*file) for file in visible_files(root / "recordings")]  # noqa: PTH118
    with suppress(OSError):
        paths += [entry.path for entry in os.scandir(root) if entry.is_file()]
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 (making a Path would take longer than this)
            if abs(now - status.st_mtime) > QUIET_S:
                found.add((path, status.st_size, status.st_mtime_ns))
    return found


class Watcher:
    """``dagster_fault`` says why Dagster would start no run, if it would not."""

    def __init__(self, root: Path, validate: object, dagster_fault: Callable[[], str]) -> None:
        self._root, self._validate, self._dagster_fault = root, validate, dagster_fault
        #: The quality page for the study as it is now; empty while that in ``results/`` serves.
        self.page = b""
        #: Why nothing is being scored; empty while all is well.
        self.stopped = ""
        self._draft: Draft | None = None
        self._seen: object = None
        self._due = 0.0

    def poll(self) -> None:
        """Look at the study if a file has come, changed or gone, and otherwise now and then."""
        seen, began = settled_files(self._root), time.monotonic()
        if seen != self._seen or began >= self._due:
            with suppress(Transient):  # a run moved on; look again soon
                self.look()
                self._seen = seen
                self._due = time.monotonic() + max(_LOOK_EVERY_S, 2 * (time.monotonic() - began))

    def look(self) -> None:
        fault = ""
        try:
            self.page = self._quality_page()
        except Transient:
            raise
        except Exception as error:
            fault = Redactor(self._root)(error if isinstance(error, GazeError) else repr(error))
        self.stopped = fault or self._dagster_fault() or why_stopped(self._root / "results")

    def _quality_page(self) -> bytes:
        study = Study(self._root)
        # The first run may index large files of features, and writes the page as early as we could.
        if not (study.derived / "image_regions" / LATEST).exists():
            return b""
        draft = Draft(study, self._validate, self._draft)
        hold_unsettled(draft)
        if draft.is_built("quality_report", eager=False) and not draft.old_results(
            "quality_report"
        ):
            self._draft = None
            return b""
        if not _hold_undetected(draft):
            return self.page
        output, self._draft = draft.build("quality_draft"), draft
        page = output and output.files["quality.html"]
        assert isinstance(page, bytes)
        return page


def _hold_undetected(draft: Draft) -> bool:
    """Only a run may use the detector, so a session with pictures that are new to it must wait.

    False if there are other such pictures, as after a new selection.
    """
    stimuli = StudyStimuli(draft.study)
    draft.build("shown_questions")
    if new := set(stimuli.undetected(region_images(draft))):
        image_of = draft.metadata("question_bank")["images"]
        for key, session in draft.split("raw_sessions").ok.items():
            if not new.isdisjoint(map(image_of.get, session.metadata["questions"])):
                draft.study.hold(key, "The detector has yet to see its pictures.")
        draft.forget()
        draft.build("shown_questions")
    return not (new and stimuli.undetected(region_images(draft)))
