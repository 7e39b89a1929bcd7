"""All of the verdict's work that is one model's alone. Its maps are read once, for all of it."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.metrics.attention_scores import score_table
from gaze_platform.metrics.bits.layers import attends_to_margins, map_layer, weights_layer
from gaze_platform.metrics.bits.rungs import Baselines, Fits, model_bits
from gaze_platform.metrics.bits.sensitivity import under_other_gaze, under_other_regions
from gaze_platform.metrics.bits.tables import Explained, Row
from gaze_platform.metrics.map_scores import PixelGaze
from gaze_platform.metrics.pooled import Pooled, Tables, bits_table, read_bits
from gaze_platform.metrics.sensitivity import StoredWeights
from gaze_platform.metrics.variant_weights import variant_weights
from gaze_platform.metrics.variants import STUDY, Variant, variants
from gaze_platform.models.answers import marked
from gaze_platform.models.base import Prediction
from gaze_platform.progress import Track
from gaze_platform.schemas.bits_tables import BITS_SENSITIVITY
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.settings.method import Method, Quantize


def judge(
    name: str,
    attention: pd.DataFrame,
    predictions: Iterable[Prediction],
    pooled: Pooled,
    baselines: Baselines,
    pixels: PixelGaze | None,
    rule: Quantize,
    track: Track,
) -> tuple[Tables, dict[str, object]]:
    """One model's tables; its ``deciding`` comparison, and whether it is ``cropped``.

    The tables are ``bits``, ``bits_sensitivity``, ``map_scores``, and its weights under each
    variant. ``predictions`` and ``pixels`` are needed only if it gives maps. The predictions for
    one image must follow each other.
    """
    layout, views = pooled.layout, pooled.views[STUDY]
    weights, layers, on_pixels = layout.weights(attention), {}, {}
    margins: list[bool | None] = []

    def maps() -> Iterator[tuple[int, np.ndarray]]:
        for given in predictions:
            if given.map is not None:
                question = layout.ids.get_loc(given.question_id)
                layers[given.question_id] = map_layer(given.map)
                margins.append(
                    attends_to_margins(given.map, layout.regions[layout.image[question]])
                )
                if pixels and question in pixels.trials:
                    on_pixels[question] = pixels.model(question, given.map)
                yield question, given.map

    varied = variant_weights(layout, weights, maps(), rule)
    mapped = len(layers)
    for question, key in enumerate(layout.ids):
        if key not in layers and not np.isnan(own := weights[layout.slots_of(question)]).any():
            layers[key] = weights_layer(own, layout.regions[layout.image[question]])
    gives_weights = len(layers) > mapped
    deciding = "regions" if gives_weights and "regions" in baselines else "position"
    starts: Fits = {}
    bits = model_bits(views, layers, baselines, starts=starts)
    judged = Explained(name, "model", bits, deciding)
    rows: list[Row] = []
    if judged.bits:
        gaze = track(pooled.views.items(), f"Bits of {name}", len(pooled.views))
        rows += under_other_gaze(judged, gaze, layers, baselines, starts)
        rows += under_other_regions(judged, views, layout, weights, starts) if gives_weights else ()
    return {
        "bits": bits_table({name: judged.bits}),
        "bits_sensitivity": as_table(rows, BITS_SENSITIVITY),
        "map_scores": score_table(on_pixels, layout),
        **{_table_of(variant): pd.DataFrame({"weight": own}) for variant, own in varied.items()},
    }, {"deciding": deciding, "cropped": False in margins and True not in margins}


def explained(
    name: str, tables: Tables, facts: Any, answers: pd.DataFrame, questions: pd.DataFrame
) -> Explained:
    """The bits of ``judge``, read back, with whether each of the model's answers is right."""
    correct = marked(answers, questions).correct.set_axis(questions.question_id)
    bits = read_bits(tables["bits"]).get(name, {})
    return Explained(name, "model", bits, facts["deciding"], correct)


def _table_of(variant: Variant) -> str:
    return f"weights-{variant.value.replace(':', '')}"


def read_weights(tables: Tables, method: Method) -> StoredWeights:
    """The weights of ``judge``, each read when it is needed."""

    def read(variant: Variant) -> np.ndarray:
        return tables[_table_of(variant)].weight.to_numpy()

    return {v: partial(read, v) for v in variants(method) if _table_of(v) in tables}
