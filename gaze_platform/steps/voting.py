"""The vote."""

from typing import TYPE_CHECKING

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.schemas.result_tables import AGREEMENT, CONSENSUS, GROUND_TRUTH, PAIR_AGREEMENT
from gaze_platform.settings.method import Method

if TYPE_CHECKING:
    from gaze_platform.gaze.voting import GroundTruth


@step(tables=(GROUND_TRUTH, CONSENSUS, AGREEMENT, PAIR_AGREEMENT))
def ground_truth(
    session_quality: Tables,
    quantized_gaze: Parts,
    image_regions: Tables,
    *,
    min_dwell_ms: float,
    min_votes: int | None,
) -> Output:
    """For each question, the regions that more than half of its subjects looked at: 2 of 3."""
    from gaze_platform.gaze.voting import consensus, vote
    from gaze_platform.metrics.agreement import pair_agreement, region_agreement

    dwell, questions = quantized_gaze["dwell"], session_quality["questions"]
    ground = vote(
        session_quality["trials"], dwell, Method(min_dwell_ms=min_dwell_ms, min_votes=min_votes)
    )
    sizes = image_regions["regions"].image_id.value_counts()
    counts = questions.set_index("question_id").image_id.map(sizes).dropna().astype(int)
    agreement = region_agreement(ground, counts)
    return Output(
        {
            "viewers": ground.viewers,
            "looks": ground.looks,
            "ground_truth": ground.truth,
            "consensus": consensus(ground, dwell),
            "agreement": agreement,
            "pair_agreement": pair_agreement(ground, counts),
        },
        {
            "recorded_questions": len(questions),
            "questions_with_ground_truth": ground.truth.question_id.nunique(),
            "mean_agreement": float(agreement.agreement.mean()),
            "mean_kappa": float(agreement.kappa.mean()),
        },
    )


def as_ground_truth(ground_truth: Tables) -> "GroundTruth":
    from gaze_platform.gaze.voting import GroundTruth

    return GroundTruth(*(ground_truth[name] for name in ("viewers", "looks", "ground_truth")))
