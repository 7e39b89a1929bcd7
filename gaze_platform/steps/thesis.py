"""The thesis's tables and figures, under its own numbers."""

from typing import Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.schemas.thesis_tables import THESIS_TABLES
from gaze_platform.steps.regions import regions_by_image


@step(files=("thesis",))
def thesis(
    filtered_gaze: Parts,
    shown_questions: Tables,
    image_regions: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    attention: Parts,
    metric_tables: Tables,
    images: StudyStimuli,
    *,
    attended: str,
) -> Output:
    """`thesis/`: tables 4.1 to 4.9 and figures 4.1 to 4.3, and the report's section on them."""
    import pandas as pd

    from gaze_platform.io.files import as_csv
    from gaze_platform.metrics.thesis import thesis_tables
    from gaze_platform.report.thesis import terminal_tables, thesis_section
    from gaze_platform.report.thesis_figures import thesis_figures

    steps = (session_quality, ground_truth, metric_tables)
    names = ("trials", "sessions", "questions", "ground_truth", "agreement", "question_scores")
    given: dict[str, Any] = {name: own[name] for own in steps for name in names if name in own}
    if not given["trials"].used.any():
        return Output()
    regions, parts = regions_by_image(image_regions), filtered_gaze.parts
    of_fixations = [key for key, part in parts.items() if "steps" not in part]
    tables = thesis_tables(given, regions, lambda key: parts[key]["steps"], of_fixations)
    figures = thesis_figures(
        given | {"selection": shown_questions["selection"]},
        regions,
        lambda name: attention.parts[name]["attention"],
        attended,
        lambda key: parts[key]["kept"],
        images.files().picture,
    )
    files: dict[str, str | bytes] = {
        f"thesis/figure-{n}.svg": svg for n, svg in figures.svgs.items()
    }
    files |= {
        f"thesis/table-{n}.csv": as_csv(table, THESIS_TABLES[n]) for n, table in tables.items()
    }
    held_out = {name: own.facts.get("held_out") for name, own in attention.ok.items()}
    section = pd.DataFrame({"html": [thesis_section(tables, held_out, figures)]})
    # The thesis's shape: a model that weighs regions, and whose answers are right or wrong.
    marked = given["question_scores"].dropna(subset="correct").model.unique()
    shaped = not all(attention.parts[name].facts["gives_maps"] for name in marked)
    printed = terminal_tables(given["agreement"], metric_tables) if shaped else []
    return Output({"section": section}, {"terminal": printed}, files)
