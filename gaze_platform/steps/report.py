"""The page on the verdict."""

from gaze_platform.progress import Track
from gaze_platform.settings import Settings
from gaze_platform.steps.checks import all_checks
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.store.step import step
from gaze_platform.store.study_stimuli import StudyStimuli
from gaze_platform.store.tables import Output, Parts, Tables

_NOT_SHOWN = ("fixations", "pair_agreement", "region_scores", "map_scores", "viewers", "looks")


@step(files=("report.html", "figures/verdict.svg", "figures/sensitivity.svg"))
def report(
    raw_sessions: Parts,
    filtered_gaze: Parts,
    shown_questions: Tables,
    image_regions: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    attention: Parts,
    metric_tables: Tables,
    verdict: Tables,
    sensitivity: Tables,
    gaze_checks: Tables,
    agreement_checks: Tables,
    model_checks: Tables,
    images: StudyStimuli,
    *,
    settings: Settings,
    progress: Track,
) -> Output:
    """`report.html`, one offline file for a co-author, and its figures."""
    from gaze_platform.report.report import report_files
    from gaze_platform.report.results import Results
    from gaze_platform.schemas.dataframes import stacked

    shown = (session_quality, ground_truth, metric_tables, verdict, sensitivity)
    tables = {name: own[name] for own in shown for name in own if name not in _NOT_SHOWN}
    tables["checks"] = all_checks(gaze_checks, agreement_checks, model_checks)
    # A session that only waits changes no fingerprint, so the report must not depend on it.
    tables["sessions"] = tables["sessions"][tables["sessions"].status != "waiting"]
    # Why a person's trials are excluded is for the lab alone.
    trials = tables["trials"].drop(columns="barred")
    tables["trials"] = trials.assign(
        reason=trials.reason.mask(trials.reason.str.startswith("excluded"), "excluded")
    )
    of_models = {
        name: stacked(
            [attention[name]] if attention.ok else [],
            dict.fromkeys(["model", *columns.split()], object),
        )
        for name, columns in (
            ("similarity", "image_id pairs similarity"),
            ("answers", "question_id answer confidence trained_on"),
        )
    }
    results = Results(
        settings=settings,
        tables=tables,
        questions=tables["questions"],
        regions=regions_by_image(image_regions),
        signals=gaze_checks["sessions"],
        of_fixations=frozenset(
            key for key, raw in raw_sessions.ok.items() if raw.facts["of_fixations"]
        ),
        selection=shown_questions["selection"],
        doubts=(),
        **of_models,
    )
    pictures = images.files().picture
    return Output(
        files=report_files(
            results, lambda key: filtered_gaze.parts[key]["kept"], pictures, progress
        )
    )
