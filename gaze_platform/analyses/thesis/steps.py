"""The thesis's tables and figures, under its own numbers."""

from collections import ChainMap
from typing import Any

from gaze_platform.analyses.thesis.schemas import NUMBERED, PUBLISHED, THESIS_TABLES
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.steps.regions import regions_by_image


@step(files=("thesis",), stored=(NUMBERED,), background=True)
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

    from gaze_platform.analyses.thesis.figures import TITLES, thesis_figures
    from gaze_platform.analyses.thesis.section import terminal_tables
    from gaze_platform.analyses.thesis.tables import thesis_tables
    from gaze_platform.io.files import as_csv
    from gaze_platform.report.page import data_uri, render

    upstream: Any = session_quality, ground_truth, metric_tables, shown_questions
    given = ChainMap(*upstream)
    if not given["trials"].used.any():
        return Output()
    regions, parts = regions_by_image(image_regions), filtered_gaze.parts
    of_fixations = [key for key, part in parts.items() if "steps" not in part]
    tables = thesis_tables(given, regions, lambda key: parts[key]["steps"], of_fixations)
    model, svgs = thesis_figures(
        given,
        regions,
        lambda name: attention.parts[name]["attention"],
        attended,
        lambda key: parts[key]["kept"],
        images.files().picture,
    )
    files: dict[str, str | bytes] = {f"thesis/figure-{n}.svg": svg for n, svg in svgs.items()}
    files |= {f"thesis/table-{n}.csv": as_csv(t, THESIS_TABLES[n]) for n, t in tables.items()}
    html = render(
        "thesis/numbered",
        tables=tables,
        schemas=THESIS_TABLES,
        published=PUBLISHED,
        held_out={name: own.metadata.get("held_out") for name, own in attention.ok.items()},
        model=model,
        titles=TITLES,
        figures={number: data_uri(svg, "image/svg+xml") for number, svg in svgs.items()},
    )
    # The thesis's shape: a model that weighs regions, and whose answers are right or wrong.
    marked = given["question_scores"].dropna(subset="correct").model.unique()
    shaped = not all(attention.parts[name].metadata["gives_maps"] for name in marked)
    printed = terminal_tables(given["agreement"], metric_tables) if shaped else []
    return Output(
        {"numbered": pd.DataFrame({"html": [html.decode()]})}, {"terminal": printed}, files
    )
