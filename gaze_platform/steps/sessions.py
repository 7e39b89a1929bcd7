"""Deciding, for the whole study, which sessions and trials count."""

from pathlib import Path

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.schemas import result_tables as tables
from gaze_platform.settings.checks import Checks
from gaze_platform.steps.each_session import as_session
from gaze_platform.steps.regions import regions_by_image


@step(
    tables=(
        tables.TRIALS,
        tables.SESSIONS,
        tables.GAZE_COUNTS,
        tables.STEP_DISTANCES,
        tables.FIXATIONS,
    )
)
def session_quality(
    raw_sessions: Parts,
    filtered_gaze: Parts,
    quantized_gaze: Parts,
    shown_questions: Tables,
    image_regions: Tables,
    exclusions: Path | None,
    *,
    min_gaze_ms: float,
    max_trial_loss: float,
    max_accuracy_deg: float,
    max_accuracy_px: float,
    unusable_accuracy_factor: float,
    as_given: list[str],
    unscored_files: dict[str, str],
) -> Output:
    """Each session's status, where each trial's samples went, and which trials vote."""
    from gaze_platform.gaze import signal, unusable
    from gaze_platform.gaze.trials import REPEAT, choose_trials
    from gaze_platform.quality import sessions as listing
    from gaze_platform.quality.alignment.evidence import Gaze
    from gaze_platform.quality.alignment.of_gaze import check_gaze, unusable_reasons
    from gaze_platform.recordings.copies import find_copies
    from gaze_platform.recordings.exclusions import read_exclusions
    from gaze_platform.recordings.names import named_after_files
    from gaze_platform.schemas.dataframes import among, as_table

    read = {
        key: {**raw_sessions.parts[key].metadata, **s.metadata}
        for key, s in filtered_gaze.parts.items()
    }
    sampled = {key: raw.metadata["sampled_positions"] for key, raw in raw_sessions.ok.items()}
    copies, contradictions = find_copies(sampled, lambda key: as_session(raw_sessions.parts[key]))
    faults = {key: s.fault for key, s in quantized_gaze.parts.items() if s.fault} | contradictions
    sessions = listing.session_table(read, faults, copies, unscored_files)
    ok = {key: filtered_gaze.parts[key] for key in read if key not in faults}

    trials = listing.all_trials({key: session["trials"] for key, session in ok.items()}, copies)
    excluded = read_exclusions(exclusions).match(trials, sessions, copies)
    image_of, faulty = shown_questions.metadata["images"], image_regions.metadata["faulty_images"]
    infos = {key: read[key]["info"] for key in ok}
    reasons = unusable.unusable_trials(
        trials,
        infos,
        excluded.reasons,
        copies,
        {question: faulty.get(image, "") for question, image in image_of.items()},
        Checks(
            max_trial_loss=max_trial_loss,
            max_accuracy_deg=max_accuracy_deg,
            max_accuracy_px=max_accuracy_px,
            unusable_accuracy_factor=unusable_accuracy_factor,
        ),
    )
    asked, regions = shown_questions["questions"], regions_by_image(image_regions)
    trials = choose_trials(trials.assign(unusable_because=reasons), min_gaze_ms)
    # A redo is checked too, since it takes the place of a session that is misaligned.
    fit = trials[trials.used | (trials.reason == REPEAT)]
    points = ((key, ok[key]["points"]) for key in fit.session.unique())
    gaze = Gaze.of(fit.assign(image_id=fit.question_id.map(image_of)), points)
    findings, ruled_out, agreement = check_gaze(gaze, regions, image_regions["contrast"], as_given)
    if (misaligned := unusable_reasons(findings, trials[reasons == ""])).notna().any():
        reasons.update(misaligned)
        trials = choose_trials(trials.assign(unusable_because=reasons), min_gaze_ms)
    by_question = {question: regions.get(image) for question, image in image_of.items()}
    steps = [{"session": key, **row} for key in ok for row in read[key]["steps"]]
    fixations = {key: session["fixations"] for key, session in ok.items() if "fixations" in session}
    return Output(
        {
            "sessions": sessions,
            "trials": trials,
            "questions": asked[among(asked.question_id, trials.question_id)].reset_index(drop=True),
            "step_distances": as_table(steps, tables.STEP_DISTANCES),
            "fixations": listing.fixation_table(fixations, trials, by_question),
            "gaze_counts": signal.gaze_counts(trials),
        },
        {
            **listing.counts(sessions, trials, [read[key] for key in ok]),
            "rejected": faults,
            "excluded": excluded.sessions,
            "alignment": findings,
            "ruled_out": ruled_out,
            "agreement": agreement,
            "faults": [
                *(finding["message"] for finding in findings if not finding["scored"]),
                *(f"Session {key} is rejected. {faults[key]}" for key in read if key in faults),
            ],
            "warnings": [
                *filter(None, [named_after_files(infos)]),
                *(
                    f"Session {key}: {note}"
                    for key in read
                    for note in read[key].get("warnings", [])
                    if key not in excluded.sessions
                ),
                *excluded.warnings,
                *(row["message"] for row in findings if not row["slip"] and row["message"]),
                *listing.warnings(sessions, trials, unscored_files, shown_questions.metadata),
            ],
        },
    )
