"""The usual scores: each model's, those of people and of the blind map, and their means."""

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.schemas.input_tables import QUESTION_ID
from gaze_platform.schemas.result_tables import IMAGES, QUESTIONS
from gaze_platform.schemas.schema import Column, Schema, with_interval
from gaze_platform.settings.method import Quantize
from gaze_platform.steps.scores import UNLESS_WITHHELD
from gaze_platform.steps.trial_maps import as_study_gaze
from gaze_platform.steps.voting import as_ground_truth

_SCORED = Column("model", "text", "A model's name, or people")

REGION_SCORES = Schema(
    "region_scores",
    "A model or people on one scored question, with no threshold",
    (
        _SCORED,
        QUESTION_ID,
        Column("rank_correlation", "number", "Spearman's, of weight and relevance over regions"),
        Column("mass_on_truth", "number", "The share of its attention that is on the ground truth"),
        Column("entropy_bits", "number", "Entropy of its weights: low is sharp, high is flat"),
    ),
)
MAP_SCORES = Schema(
    "map_scores",
    "A model's map, or other people's gaze, against the gaze on one question, pixel by pixel",
    (
        _SCORED,
        QUESTION_ID,
        Column("nss", "number", "Mean z-score of the map under the gaze; 0 by chance"),
        Column("auc", "number", "ROC area of the gaze against all pixels; 0.5 by chance"),
        Column("shuffled_auc", "number", "ROC area of the gaze against gaze on other images"),
        Column("cc", "number", "Pearson's correlation with the blurred gaze"),
        Column("kl", "number", "Divergence of the map from the blurred gaze, in nats; low is good"),
        Column("sim", "number", "Histogram intersection with the blurred gaze, from 0 to 1"),
        Column("rank_correlation_14", "number", "Spearman's, of the two maps at 14 × 14"),
    ),
)
MEAN_SCORES = Schema(
    "mean_scores",
    "The mean of one score in region_scores or map_scores, beside the blind map's",
    (
        _SCORED,
        Column("score", "text", "The score's column in region_scores or map_scores"),
        QUESTIONS,
        IMAGES,
        *with_interval(
            "mean",
            "Over the questions on which the score is defined",
            "95% interval, by bootstrap over images",
        ),
        Column("prior", "number", "The blind map's mean score on those questions"),
    ),
)


_SCORES = (REGION_SCORES, MAP_SCORES)


def _any_maps(attention: Parts) -> bool:
    return any(model.metadata["gives_maps"] for model in attention.ok.values())


@step(
    stored=(MAP_SCORES,),
    key={"attention": lambda store, _: _any_maps(store.split("attention"))},
    asset="verdict",
    background=True,
)
def pixel_references(
    trial_maps: Tables, filtered_gaze: Parts, attention: Parts, *, progress: Track
) -> Output:
    """NSS, AUC and the like of other people's gaze and of the blind map, if a model gives maps."""
    from gaze_platform.analyses.pixel_scores.on_pixels import PixelGaze, score_table

    gaze, people, blind = as_study_gaze(trial_maps), {}, {}
    if _any_maps(attention) and len(gaze.used) and not trial_maps.metadata["pooled"]:
        pixels = PixelGaze(gaze, filtered_gaze.parts)
        for question in progress(pixels.trials, "People on pixels", len(pixels.trials)):
            people[question], blind[question] = pixels.people(question), pixels.blind(question)
    scores = {"people": people, "blind": blind}
    return Output({name: score_table(own, gaze.index) for name, own in scores.items()})


@step(per="model", tables=_SCORES, key=UNLESS_WITHHELD, asset="verdict")
def model_pixels(
    attention: Tables,
    model_scores: Tables,
    trial_maps: Tables,
    ground_truth: Tables,
    filtered_gaze: Parts,
    model_files: ModelFiles,
    *,
    part: str,
    progress: Track,
) -> Output:
    """One model's scores on regions and, if it gives maps, on pixels."""
    from gaze_platform.analyses.pixel_scores.on_pixels import PixelGaze, score_table
    from gaze_platform.analyses.pixel_scores.on_regions import region_scores

    gaze, scores = as_study_gaze(trial_maps), {}
    if attention.metadata["gives_maps"] and len(gaze.used) and not trial_maps.metadata["pooled"]:
        pixels = PixelGaze(gaze, filtered_gaze.parts)
        maps = progress(gaze.maps(model_files.predictions), f"Maps of {part}", len(gaze.index))
        scores = {n: pixels.model(n, cells) for n, cells in maps if n in pixels.trials}
    ground, weights = ground_truth.converted(as_ground_truth), attention["attention"]
    on_regions = region_scores(gaze.index.weights(weights), ground, gaze.index)
    return Output({"region_scores": on_regions, "map_scores": score_table(scores, gaze.index)})


@step(tables=(*_SCORES, MEAN_SCORES), asset="verdict")
def pixel_scores(
    model_pixels: Parts,
    pixel_references: Tables,
    trial_maps: Tables,
    ground_truth: Tables,
    *,
    quantize: Quantize,
) -> Output:
    """The scores of all models and of people, and each one's mean beside the blind map's."""
    from gaze_platform.analyses.pixel_scores.on_regions import (
        blind_region_scores,
        mean_rows,
        people_region_scores,
    )
    from gaze_platform.schemas.dataframes import as_table, stacked

    gaze, ground = as_study_gaze(trial_maps), ground_truth.converted(as_ground_truth)
    tables = {s.name: model_pixels[s.name].sort_values("model", kind="stable") for s in _SCORES}
    references = {}
    if len(gaze.used) and model_pixels.ok:
        people = people_region_scores(ground, gaze.index)
        references[REGION_SCORES] = people, blind_region_scores(ground, gaze, quantize)
    if len(tables["map_scores"]):
        references[MAP_SCORES] = pixel_references["people"], pixel_references["blind"]
    means: list[dict[str, object]] = []
    for schema, (people, blind) in references.items():
        tables[schema.name] = stacked([tables[schema.name], people.assign(model="people")], schema)
        means += mean_rows(tables[schema.name], blind, gaze.index)
    means.sort(key=lambda row: (row["model"] == "people", row["model"]))
    tables = {schema.name: as_table(tables[schema.name], schema) for schema in _SCORES}
    return Output(tables | {"mean_scores": as_table(means, MEAN_SCORES)})
