"""The report, which joins the sections that the analyses bring."""

import inspect
import logging
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.code import modules_like
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import plan
from gaze_platform.engine.step import STEPS, analysis_results, step
from gaze_platform.engine.study import open_study
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import GazeError
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.settings import Settings
from gaze_platform.steps.checks import all_checks
from gaze_platform.steps.regions import regions_by_image

if TYPE_CHECKING:
    from gaze_platform.report.results import Results

SECTIONS = "analyses/*/section.py"


def _results(
    settings: Settings,
    raw_sessions: Parts,
    filtered_gaze: Parts,
    question_bank: Tables,
    shown_questions: Tables,
    image_regions: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    attention: Parts,
    alignment: Tables,
    metric_tables: Tables,
    gaze_checks: Tables,
    agreement_checks: Tables,
    model_checks: Tables,
    images: StudyStimuli,
    model_files: Mapping[str, ModelFiles],
    study_name: str,
    *analyses: Tables,
) -> "Results":
    from gaze_platform.report.results import Results, shareable

    checks = all_checks(gaze_checks, agreement_checks, model_checks)
    tables: Any = (session_quality, ground_truth, alignment, metric_tables, attention, *analyses)
    regions = regions_by_image(image_regions)
    return Results(
        name=study_name,
        settings=settings,
        sections=sorted(map(import_module, modules_like(SECTIONS)), key=lambda own: own.PLACE),
        tables=ChainMap(shareable(session_quality) | {"checks": checks}, *tables),
        questions=session_quality["questions"],
        regions=regions,
        signals=gaze_checks["sessions"],
        of_fixations=frozenset(
            k for k, raw in raw_sessions.ok.items() if raw.metadata["of_fixations"]
        ),
        selection=shown_questions["selection"],
        bank_size=question_bank.metadata["questions"],
        model_metadata={name: own.metadata for name, own in attention.ok.items()},
        kept=lambda key: filtered_gaze.parts[key]["kept"],
        picture=images.files().picture,
        attention=lambda name: attention.parts[name]["attention"],
        predictions=lambda name, questions: model_files[name].predictions(questions, regions),
    )


def _inputs() -> list[str]:
    """What ``_results`` takes after the settings."""
    return [*inspect.getfullargspec(_results).args[1:], *analysis_results()]


@step(files=("report.html", "figures"), varargs=_inputs, loads=(SECTIONS,))
def report(
    question_bank: Tables, shown_questions: Tables, *given: Any, settings: Settings, progress: Track
) -> Output:
    """`report.html`, one offline file for a co-author, and its figures."""
    from gaze_platform.report.labels import labelled
    from gaze_platform.report.preview import preview_section
    from gaze_platform.report.report import report_files

    results, recorded = _results(settings, *given), shown_questions.metadata["recorded"]
    asked = (shown_questions if shown_questions.metadata["questions"] else question_bank)[
        "questions"
    ]
    preview = preview_section(asked, recorded, results.regions, results.picture, settings, progress)
    return Output(files=report_files(labelled(results), progress, preview))


@contextmanager
def current_results(root: Path) -> Iterator[tuple[OutputStore, "Results"]]:
    """What the report is made of, for a study that has run. No run changes it meanwhile."""
    with open_study(root, logging.getLogger(__name__).warning) as study:
        store, declared = OutputStore(study), STEPS["report"]
        if (work := plan(store, eager=False)) or work.in_use:
            raise GazeError(
                f"{study.results} is not up to date with the study, or with this Gaze Platform. "
                'Use "gaze run" first.'
            )
        given: Any = (store.argument(declared, name, "") for name in _inputs())
        yield store, _results(study.settings, *given)
