"""The thesis's tables: each model against the ground truth."""

from typing import Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.schemas import result_tables as tables
from gaze_platform.steps.voting import as_ground_truth


@step(
    per="model",
    tables=tuple(dict.fromkeys((tables.QUESTION_SCORES, *tables.SCORE_TABLES))),
    key={"alignment": lambda store, model: store.metadata("alignment")["withheld"].get(model)},
)
def model_scores(
    attention: Tables,
    alignment: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    *,
    part: str,
    attended: str,
) -> Output:
    """One model's IoU on each question, with its precision, CPIG and agreement."""
    from gaze_platform.metrics.scores import answer_notes, score_model
    from gaze_platform.schemas.dataframes import among

    if reason := alignment.metadata["withheld"][part]:
        return Output(metadata={"fault": reason})
    questions, ground = session_quality["questions"], ground_truth.converted(as_ground_truth)
    both = attention["attention"], attention["answers"]
    weights, answers = (own[among(own.question_id, questions.question_id)] for own in both)
    found = score_model(weights, answers, ground, questions, attended)
    return Output(found, {"notes": answer_notes(answers, questions)})


#: For a model's step that takes ``model_scores`` only so that a withheld model is passed over.
UNLESS_WITHHELD: dict[str, Any] = {
    "model_scores": lambda store, model: store.metadata("model_scores", model).get("fault")
}
_SHOWN_FIRST = (tables.PRECISION, tables.CPIG, tables.MODELS)


@step(tables=tuple(dict.fromkeys((*_SHOWN_FIRST, *tables.SCORE_TABLES))))
def metric_tables(model_scores: Parts, attention: Parts) -> Output:
    """The thesis's tables for all models, and each model's status."""
    from gaze_platform.metrics.scores import THRESHOLDS
    from gaze_platform.schemas.dataframes import as_table

    found = {schema.name: model_scores[schema.name] for schema in tables.SCORE_TABLES}
    rows, faults, warnings = [], [], []
    for name, model in model_scores.parts.items():
        said = attention.parts[name].metadata
        notes, device = (
            said.get("notes", []) + model.metadata.get("notes", []),
            said.get("device", ""),
        )
        rows.append(
            (name, "rejected" if model.fault else "ok", device, model.fault or " ".join(notes))
        )
        faults += [f"Model {name} is rejected. {model.fault}"] if model.fault else []
        warnings += [f"Model {name}: {note}" for note in notes] + said.get("warnings", [])
    overall = found["precision"].query(
        f"answers == answer_type == 'all' and iou_threshold == {THRESHOLDS[0]}"
    )
    metadata = {f"precision of {row.model}": row.precision for row in overall.itertuples()}
    metadata |= {"faults": faults, "warnings": warnings, "models": len(model_scores.ok)}
    return Output(found | {"models": as_table(rows, tables.MODELS)}, metadata)
