"""The step that gives the verdict."""

from pathlib import Path

from gaze_platform.analyses.bits import schemas
from gaze_platform.analyses.bits.schemas import BITS, FINDINGS, MAPS, TRIAL_BITS
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.step import STEPS, Input, source, step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.schemas.input_tables import SUBJECTS
from gaze_platform.settings.method import Groups
from gaze_platform.steps.trial_maps import as_study_gaze

_DIFFERENCES = schemas.BITS_DIFFERENCES, schemas.GROUP_DIFFERENCES


def _derived() -> list[str]:
    """Other analyses' steps that derive a further model from each of the study's."""
    return [name for name, s in STEPS.items() if TRIAL_BITS in s.tables and s.analysis != "bits"]


@source()
def model_labels(store: OutputStore, _: str) -> Input:
    """What the sentences call the models."""
    return Input(labels := store.study.settings.labels(), key=labels)


@step(
    tables=(BITS, FINDINGS, schemas.QUESTION_BITS, *_DIFFERENCES, schemas.PLANNING),
    stored=(MAPS, schemas.BASELINE_MAPS, SUBJECTS),
    varargs=_derived,
    lineage={"bits": "model_bits.bits trial_maps.shares"},
)
def bits(
    reference_bits: Tables,
    baseline_maps: Tables,
    trial_maps: Tables,
    session_quality: Tables,
    attention: Parts,
    model_bits: Parts,
    subjects: Path | None,
    model_labels: dict[str, str] | None,
    *derived: Parts,
    groups: Groups,
) -> Output:
    """The gaze that each model explains, by group; differences; and whether it is enough."""
    from gaze_platform.analyses.bits.between_people import between_people
    from gaze_platform.analyses.bits.findings import findings, terminal
    from gaze_platform.analyses.bits.groups import read_subjects, with_groups
    from gaze_platform.analyses.bits.stored import read_bits
    from gaze_platform.analyses.bits.tables import Explained, bits_tables
    from gaze_platform.io.tables.header import key as column_key
    from gaze_platform.models.answers import marked
    from gaze_platform.report.labels import Labelled
    from gaze_platform.report.results import by_standing
    from gaze_platform.schemas.dataframes import as_table, stacked

    gaze, by = as_study_gaze(trial_maps), groups.by
    questions, wanted = gaze.questions, set(map(column_key, by))
    elsewhere = set(map(column_key, [*questions, *gaze.used]))
    people = read_subjects(subjects, gaze.used, needed=not wanted <= elsewhere)
    trials = with_groups(gaze, people, by)
    each = ((key, own) for parts in (model_bits, *derived) for key, own in parts.ok.items() if own)
    models = {own.metadata["name"]: (key, own) for key, own in each}

    def explained(name: str) -> Explained:
        key, own = models[name]
        correct = marked(attention.parts[key]["answers"], questions).correct
        found, deciding = read_bits(own).get(name, {}), own.metadata["deciding"]
        return Explained(name, "model", found, deciding, correct.set_axis(questions.question_id))

    each_model, windows = map(explained, sorted(models)), trial_maps.metadata["windows"]
    tables = bits_tables(trials, read_bits(reference_bits), each_model, by, windows)
    tables["group_differences"] = as_table(between_people(trials, by), schemas.GROUP_DIFFERENCES)
    ok = [not own.fault for own in model_bits.parts.values()]
    labels = model_labels or {}
    cropped = [
        labels.get(name, name) for name, (_, own) in models.items() if own.metadata["cropped"]
    ]
    sessions = session_quality["sessions"]
    shown = Labelled(tables, labels)
    said = findings(shown, sessions, trials.rows, questions, ok, cropped)
    tables["findings"] = said.replace({"model": {label: name for name, label in labels.items()}})
    # For the report, which draws a derived model from its maps, and for a bundle.
    tables["subjects"] = people[[c for c in people if column_key(c) in {"subject", *wanted}]]
    tables["baselines"] = baseline_maps["baselines"]
    tables["maps"] = stacked((own["maps"] for n, (key, own) in models.items() if n != key), MAPS)
    metadata = {
        f"bits of {row.model}": row.bits for row in by_standing(tables["bits"]).itertuples()
    }
    return Output(tables, metadata | {"terminal": terminal(shown)})
