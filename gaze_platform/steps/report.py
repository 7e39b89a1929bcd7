"""The page on the verdict."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.plan import plan
from gaze_platform.engine.step import STEPS, step
from gaze_platform.engine.study import open_study
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import GazeError
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.settings import Settings
from gaze_platform.settings.models import BEST_HEADS
from gaze_platform.steps.checks import all_checks
from gaze_platform.steps.regions import regions_by_image

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from gaze_platform.report.results import Results

_SHOWN = (
    *("session_quality", "ground_truth", "alignment", "metric_tables"),
    *("bits", "scan", "probe", "verdict", "sensitivity"),
)
_NOT_SHOWN = (
    *("attention", "fixations", "pair_agreement", "viewers", "looks"),
    *("region_scores", "map_scores", "head_correlations", "question_probe"),
)
_FIGURES = ("bits", "groups", "time", "layers", "probe", "sample-size", "verdict", "sensitivity")


@step(files=("report.html", *(f"figures/{name}.svg" for name in _FIGURES)))
def report(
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
    bits: Tables,
    model_scan: Parts,
    scan: Tables,
    probe: Tables,
    verdict: Tables,
    sensitivity: Tables,
    gaze_checks: Tables,
    agreement_checks: Tables,
    model_checks: Tables,
    thesis: Tables,
    images: StudyStimuli,
    model_files: Mapping[str, ModelFiles],
    study_name: str,
    *,
    settings: Settings,
    progress: Track,
) -> Output:
    """`report.html`, one offline file for a co-author, and its figures."""
    results = _as_results(dict(locals()), settings)

    from gaze_platform.report.preview import preview_section
    from gaze_platform.report.report import report_files

    asked = (shown_questions if shown_questions.facts["questions"] else question_bank)["questions"]
    recorded, regions = shown_questions.facts["recorded"], results.regions
    sections = {
        "regions": preview_section(asked, recorded, regions, results.picture, settings, progress),
        # The thesis's tables are about questions and answers.
        "thesis": thesis["section"].html[0] if thesis and not results.free_viewing else "",
    }
    return Output(files=report_files(results, progress, sections))


def _as_results(given: Mapping[str, Any], settings: Settings) -> "Results":
    """From the arguments of ``report``, by name."""
    from gaze_platform.metrics.bits.views import SIDE
    from gaze_platform.report.results import Results, shareable

    shown = [given[name] for name in _SHOWN]
    tables = {name: own[name] for own in shown for name in own if name not in _NOT_SHOWN}
    tables["checks"] = all_checks(*(given[f"{of}_checks"] for of in ("gaze", "agreement", "model")))
    attention, regions = given["attention"], regions_by_image(given["image_regions"])
    scans = {name + BEST_HEADS: own for name, own in given["model_scan"].ok.items() if own}

    def maps(name: str, questions: "pd.DataFrame") -> Iterator["np.ndarray | None"]:
        if name in scans:
            held_out = scans[name]["maps"].set_index("question_id")["map"]
            cells = {key: flat.reshape(SIDE, SIDE) for key, flat in held_out.items()}
            yield from map(cells.get, questions.question_id)
        elif attention.parts[name].facts["gives_maps"]:
            yield from (p.map for p in given["model_files"][name].predictions(questions, regions))

    return Results(
        name=given["study_name"],
        settings=settings,
        tables=shareable(tables),
        questions=tables["questions"],
        regions=regions,
        of_models={name: attention[name] for name in ("similarity", "answers") if attention.ok},
        signals=given["gaze_checks"]["sessions"],
        of_fixations=frozenset(
            key for key, raw in given["raw_sessions"].ok.items() if raw.facts["of_fixations"]
        ),
        selection=given["shown_questions"]["selection"],
        bank_size=given["question_bank"].facts["questions"],
        model_facts={name: own.facts for name, own in attention.ok.items()},
        kept=lambda key: given["filtered_gaze"].parts[key]["kept"],
        picture=given["images"].files().picture,
        attention=lambda name: attention.parts[name]["attention"],
        maps=maps,
    )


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
        given = {name: store.argument(declared, name, "") for name in declared.positional}
        yield store, _as_results(given, study.settings)
