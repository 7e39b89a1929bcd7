"""The page on the verdict."""

from gaze_platform.progress import Track
from gaze_platform.settings import Settings
from gaze_platform.steps.checks import all_checks
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.store.step import step
from gaze_platform.store.study_stimuli import StudyStimuli
from gaze_platform.store.tables import Output, Parts, Tables

_NOT_SHOWN = (
    "fixations",
    "pair_agreement",
    "region_scores",
    "map_scores",
    "question_bits",
    "viewers",
    "looks",
)


@step(files=("report.html", "figures/bits.svg", "figures/verdict.svg", "figures/sensitivity.svg"))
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
    verdict: Tables,
    sensitivity: Tables,
    gaze_checks: Tables,
    agreement_checks: Tables,
    model_checks: Tables,
    thesis: Tables,
    images: StudyStimuli,
    *,
    settings: Settings,
    progress: Track,
) -> Output:
    """`report.html`, one offline file for a co-author, and its figures."""
    from gaze_platform.report.preview import preview_section
    from gaze_platform.report.report import report_files
    from gaze_platform.report.results import Results, shareable

    shown = (session_quality, ground_truth, metric_tables, bits, verdict, sensitivity)
    tables = {name: own[name] for own in shown for name in own if name not in _NOT_SHOWN}
    tables["alignment"] = alignment["alignment"]
    tables["checks"] = all_checks(gaze_checks, agreement_checks, model_checks)
    results = Results(
        settings=settings,
        tables=shareable(tables),
        questions=tables["questions"],
        regions=regions_by_image(image_regions),
        of_models={name: attention[name] for name in ("similarity", "answers") if attention.ok},
        signals=gaze_checks["sessions"],
        of_fixations=frozenset(
            k for k, raw in raw_sessions.ok.items() if raw.facts["of_fixations"]
        ),
        selection=shown_questions["selection"],
        bank_size=question_bank.facts["questions"],
    )
    pictures = images.files().picture
    asked = (shown_questions if shown_questions.facts["questions"] else question_bank)["questions"]
    recorded = shown_questions.facts["recorded"]
    sections = {
        "regions": preview_section(asked, recorded, results.regions, pictures, settings, progress),
        "thesis": thesis["section"].html[0] if "section" in thesis else "",
    }
    return Output(
        files=report_files(
            results, lambda key: filtered_gaze.parts[key]["kept"], pictures, progress, sections
        )
    )
