"""The steps on models: each one's attention on regions, and the thesis's tables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.metrics.scores import score_models
from gaze_platform.models.attention import check_shapes, region_weights, weight_table
from gaze_platform.models.base import Prediction, answer_table
from gaze_platform.models.maps import check_shared_ids
from gaze_platform.models.question_following import question_similarity
from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.faults import rejection
from gaze_platform.pipeline.predictions import predict_missing
from gaze_platform.pipeline.run import Run
from gaze_platform.schemas import result_tables as tables
from gaze_platform.schemas.ids import among
from gaze_platform.settings.models import MapsSettings


def attention(run: Run, name: str) -> Built:
    """One model on the recorded questions. A network also runs ahead on the selected ones."""
    try:
        return _attention(run, name)
    except Exception as error:
        rejected = rejection(error, run.study.root, device="", notes=[])
        # A network can fail for reasons that no fingerprint sees: no card, no hub, no extra.
        if run.settings.models[name].network:
            return replace(rejected, setback=rejected.facts["fault"])
        return rejected


def _run_network(
    run: Run, name: str, asked: pd.DataFrame, recorded: pd.DataFrame
) -> dict[str, object]:
    """Compute what is missing. A fault on a question that is only selected rejects nothing."""
    notes = []
    try:
        pieces, computed = predict_missing(run, name, asked)
    except GazeError as error:
        fault = rejection(error, run.study.root).facts["fault"]
        if len(recorded) in (0, len(asked)):
            raise
        pieces, computed = predict_missing(run, name, recorded)
        notes.append(f"It fails on a selected question that is not recorded yet. {fault}")
    device = ", ".join(sorted(pieces.devices))
    return {"device": device, "notes": sorted(pieces.notes) + notes, "computed": computed}


def _notes_on_ids(run: Run, name: str, questions: pd.DataFrame) -> list[str]:
    maps = run.settings.models[name]
    if not isinstance(maps, MapsSettings):
        return []
    known = run.ledger.facts("questions")["images"].values()
    return check_shared_ids(
        questions, known, lambda key: bool(maps.files_of(key, key)), run.study.plain(maps.path)
    )


def _attention(run: Run, name: str) -> Built:
    stored = run.stored
    asked = stored.bank(run.ledger.asked())
    asked = asked[among(asked.image_id, stored.regions)]
    facts: dict[str, Any] = {"fault": "", "device": "", "notes": []}
    questions = asked[among(asked.question_id, run.ledger.recorded())]
    if run.settings.models[name].network:
        facts |= _run_network(run, name, asked, questions)
    facts["notes"] += _notes_on_ids(run, name, questions)
    images = zip(questions.question_id, questions.image_id, strict=True)
    regions = {question_id: stored.regions[image_id] for question_id, image_id in images}
    rule, answers, weights, shapes = run.settings.method.quantize, [], {}, []

    def noted(predictions: Iterator[Prediction]) -> Iterator[Prediction]:
        """Maps are large, so each is read once and let go."""
        for p in predictions:
            weights[p.question_id] = region_weights(p, regions[p.question_id], rule)
            answers.append(Prediction(p.question_id, answer=p.answer, confidence=p.confidence))
            if p.map is not None:
                shapes.append((p.map.shape, regions[p.question_id]))
            yield p

    similarity = question_similarity(noted(stored.predictions(name, questions)), questions)
    facts["notes"] += check_shapes(shapes)
    found = {
        "attention": weight_table(weights),
        "answers": answer_table(answers),
        "similarity": similarity,
    }
    return Built(found, facts)


def metric_tables(run: Run) -> Built:
    """Every model against the ground truth."""
    stored, rule = run.stored, run.settings.method.attended
    found = score_models(stored.outputs, stored.ground, stored.questions, rule)
    models, faults, warnings = [], [], []
    for name in run.settings.models:
        facts = run.ledger.facts("attention", name)
        status = "rejected" if facts["fault"] else "ok"
        models.append((name, status, facts["device"], facts["fault"] or " ".join(facts["notes"])))
        faults += [f"Model {name} is rejected. {facts['fault']}"] if facts["fault"] else []
        warnings += [f"Model {name}: {note}" for note in facts["notes"]]
    found["models"] = pd.DataFrame(models, columns=tables.MODELS.names)
    return Built(found, {"faults": faults, "warnings": warnings, "models": len(stored.outputs)})
