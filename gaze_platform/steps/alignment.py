"""Trying the other readings of each model's outputs. ``session_quality`` does so for the gaze."""

from collections.abc import Mapping

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.schemas.result_tables import ALIGNMENT
from gaze_platform.steps.regions import regions_by_image


@step(tables=(ALIGNMENT,))
def alignment(
    attention: Parts,
    session_quality: Tables,
    filtered_gaze: Parts,
    image_regions: Tables,
    model_files: Mapping[str, ModelFiles],
    *,
    as_given: list[str],
) -> Output:
    """Whether the gaze, the boxes or a model would fit better flipped, inverted or the like."""
    from gaze_platform.quality.alignment.evidence import Gaze
    from gaze_platform.quality.alignment.of_models import check_models, sample
    from gaze_platform.schemas.dataframes import among, as_table

    regions, asked = regions_by_image(image_regions), session_quality["questions"]
    used = session_quality["trials"].query("used")
    used = used.assign(image_id=used.question_id.map(asked.set_index("question_id").image_id))
    asked = asked[among(asked.question_id, used.question_id)]
    samples = {
        name: sample(asked[among(asked.question_id, own["attention"].question_id)])
        for name, own in attention.ok.items()
    }
    used = used[
        among(used.question_id, [key for own in samples.values() for key in own.question_id])
    ]
    gaze = Gaze.of(used, ((k, filtered_gaze.parts[k]["points"]) for k in used.session.unique()))
    given = (
        (n, model_files[n].predictions(own, regions)) for n, own in samples.items() if len(own)
    )
    networks = [name for name in attention.ok if model_files[name].settings.is_reference()]
    said = session_quality.metadata
    meant = [row["slip"] for row in said["alignment"] if row["about"] == "gaze"]
    found = check_models(gaze, regions, given, networks, said["ruled_out"], as_given, meant)
    stopping = [row for row in found if not row["scored"]]
    withheld = {
        name: next(
            (r["message"] for r in stopping if r["about"] != "model" or r["target"] == name), ""
        )
        for name in attention.ok
    }
    rows = as_table([*said["alignment"], *found], ALIGNMENT)
    rows = rows.drop_duplicates(["about", "target"], keep="last")
    return Output(
        {"alignment": rows.sort_values("scored", kind="stable", ignore_index=True)},
        {"withheld": withheld, "misalignments": int((rows.slip != "").sum())},
    )
