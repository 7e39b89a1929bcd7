"""Each model's attention on the regions."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.networks.cache import Machines
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.schemas.result_tables import ATTENTION
from gaze_platform.settings.method import Quantize
from gaze_platform.steps.regions import regions_by_image


# A network's own key holds the features that it gets, so other models do not depend on them.
@step(
    per="model",
    tables=(ATTENTION,),
    rejects=True,
    loads=("models/*.py",),
    key={"region_features": lambda *_: None},
)
def attention(
    question_bank: Tables,
    shown_questions: Tables,
    image_regions: Tables,
    region_features: Tables,
    model_files: ModelFiles,
    *,
    part: str,
    quantize: Quantize,
    gpu: Gpu,
    cluster: Cluster,
    progress: Track,
) -> Output:
    """A model's answers and attention. A network is run only on questions that are new to it."""
    from gaze_platform.models.attention import check_shapes, region_weights, weight_table
    from gaze_platform.models.base import Prediction, answer_table, training_notes
    from gaze_platform.models.question_following import question_similarity
    from gaze_platform.models.sinks import peak_table
    from gaze_platform.schemas.dataframes import among

    asked, regions = shown_questions["questions"], regions_by_image(image_regions)
    asked = asked[among(asked.image_id, regions)]
    recorded = asked[among(asked.question_id, shown_questions.metadata["recorded"])]
    settings = model_files.settings
    if settings.before_run:
        pkgutil.resolve_name(settings.before_run)(
            settings, recorded, question_bank.metadata["images"]
        )
    metadata = model_files.prepare(asked, recorded, Machines(gpu, cluster, progress))
    answers, weights, shapes, peaks = [], {}, [], []

    def read() -> Iterator[Prediction]:
        """Maps are large, so each is read once and let go."""
        given = model_files.predictions(recorded, regions)
        for p in progress(given, f"Attention of {part}", len(recorded)):
            own = regions[shown_questions.metadata["images"][p.question_id]]
            weights[p.question_id] = region_weights(p, own, quantize)
            answers.append(replace(p, weights=None, map=None, peaks=None))
            if p.peaks is not None:
                peaks.append(p.peaks)
            if p.map is not None:
                shapes.append((p.given_shape or p.map.shape, own))
            yield p

    similarity = question_similarity(read(), recorded)
    check_shapes(shapes)
    tables = {"attention": weight_table(weights), "answers": answer_table(answers)}
    metadata["notes"] += training_notes(tables["answers"])
    return Output(
        tables | {"similarity": similarity, "sinks": peak_table(peaks)},
        metadata | {"gives_maps": bool(shapes), "is_mcan": settings.kind == "mcan"},
    )
