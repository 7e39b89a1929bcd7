"""The verdict's slow work: pooling the gaze that all models share, and judging each model."""

from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.settings.method import Method, Quantize
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.steps.variants import as_variant_gaze

if TYPE_CHECKING:
    from gaze_platform.metrics.map_scores import PixelGaze
    from gaze_platform.metrics.pooled import Pooled


@step()
def pooled_gaze(
    variant_gaze: Parts,
    session_quality: Tables,
    *,
    filter: Any,
    drift: Any,
    min_gaze_ms: float,
    progress: Track,
) -> Output:
    """The used trials on a lattice, in the study and under each variant."""
    from gaze_platform.metrics.pooled import pool

    gaze = as_variant_gaze(variant_gaze, session_quality, min_gaze_ms, progress)
    return Output(pool(gaze, Method(filter=filter, drift=drift)))


def as_pooled(pooled_gaze: Tables, session_quality: Tables, image_regions: Tables) -> "Pooled":
    from gaze_platform.metrics.pooled import Pooled

    return Pooled(pooled_gaze, session_quality["questions"], regions_by_image(image_regions))


def _on_pixels(pooled: "Pooled", session_quality: Tables, filtered: Parts) -> "PixelGaze | None":
    from gaze_platform.metrics.map_scores import PixelGaze

    used = session_quality["trials"].query("used")
    kept = ((key, filtered.parts[key]["kept"]) for key in used.session.unique())
    return PixelGaze(pooled.layout, used, kept, pooled.cell_times) if len(used) else None


def _any_maps(attention: Parts) -> bool:
    return any(model.facts["gives_maps"] for model in attention.ok.values())


@step(key={"attention": lambda store, _: _any_maps(store.split("attention"))})
def pixel_references(
    pooled_gaze: Tables,
    session_quality: Tables,
    image_regions: Tables,
    filtered_gaze: Parts,
    attention: Parts,
    *,
    progress: Track,
) -> Output:
    """NSS, AUC and the like of other people's gaze and of the blind map, if a model gives maps."""
    from gaze_platform.metrics.attention_scores import score_table

    pooled, people, blind = as_pooled(pooled_gaze, session_quality, image_regions), {}, {}
    if _any_maps(attention) and (gaze := _on_pixels(pooled, session_quality, filtered_gaze)):
        for question in progress(gaze.trials, "People on pixels", len(gaze.trials)):
            people[question], blind[question] = gaze.people(question), gaze.blind(question)
    scores = {"people": people, "blind": blind}
    return Output({name: score_table(own, pooled.layout) for name, own in scores.items()})


#: For a model's step that takes ``model_scores`` only so that a withheld model is passed over.
UNLESS_WITHHELD: dict[str, Any] = {
    "model_scores": lambda store, model: store.facts("model_scores", model).get("fault")
}


@step(per="model", key=UNLESS_WITHHELD)
def model_verdict(
    attention: Tables,
    model_scores: Tables,
    pooled_gaze: Tables,
    baseline_maps: Tables,
    session_quality: Tables,
    image_regions: Tables,
    filtered_gaze: Parts,
    model_files: ModelFiles,
    *,
    part: str,
    quantize: Quantize,
    progress: Track,
) -> Output:
    """One model's bits on each trial and its scores on pixels, also under other choices."""
    from gaze_platform.metrics.one_model import judge
    from gaze_platform.metrics.pooled import read_baselines

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    maps: Any = ()
    pixels = None
    if attention.facts["gives_maps"]:
        given = model_files.predictions(pooled.layout.by_image(), pooled.regions)
        maps = progress(given, f"Maps of {part}", len(pooled.layout))
        pixels = _on_pixels(pooled, session_quality, filtered_gaze)
    weights, baselines = attention["attention"], read_baselines(baseline_maps)
    return Output(*judge(part, weights, maps, pooled, baselines, pixels, quantize, progress))
