"""The methods text, written from the settings and the tables."""

from collections import Counter
from importlib.metadata import version

import numpy as np

from gaze_platform.errors import counted
from gaze_platform.gaze.drift import has_dots
from gaze_platform.gaze.voting import MIN_SUBJECTS
from gaze_platform.metrics.region_index import grid_of
from gaze_platform.report.references import after_name, cite, data_sets
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings.method import Method

_QUANTIZE = {"smallest": "the smallest region that held it", "all": "every region that held it"}
#: By the first word of a trial's ``reason``.
_LEFT_OUT = {
    "excluded": "by exclusion",
    "unusable": "for lost or frozen signal or a bad calibration",
    "misaligned": "for gaze or regions that another reading fitted better",
    "tryout": "from tryouts without a tracker",
    "copy": "from copies of other sessions",
}


def methods(results: Results) -> dict[str, str]:
    """The paragraphs of a paper's methods, by heading. There are none while no trial is used."""
    if results.used.empty:
        return {}
    data = [_data, selection, _calibration, _drift, _filter, _alignment, _trials]
    if pooled := results.sources.pooled:
        data = [_data, selection, _alignment]
    software = (
        f"All was computed with Gaze Platform {version('gaze-platform')} {cite('gazeplatform')}."
    )
    said: dict[str, list[str]] = {
        "Data": [say(results) for say in data],
        "Models": [_models(results)],
        "Regions": [_regions(results), "" if pooled else _vote(results)],
    }
    for title, text in (*results.brought("methods"), ("Software", software)):
        said.setdefault(title, []).append(text)
    return {title: " ".join(filter(None, texts)) for title, texts in said.items() if any(texts)}


def _span(values: np.ndarray) -> str:
    least, most = f"{values.min():,.0f}", f"{values.max():,.0f}"
    return least if least == most else f"{least} to {most}"


def _data(results: Results) -> str:
    used, sources = results.used, results.sources
    questions, images = used.question_id.nunique(), results.images
    rates = results.used_signals.rate_hz.dropna()
    rate = f", sampled at {_span(rates.to_numpy())} Hz" if len(rates) else ""
    if rate and (given := int(results.sessions.session.isin(results.of_fixations).sum())):
        rate = f": {len(results.sessions) - given:,}{rate[1:]}, and {given:,} as fixations"
    task = f"on {counted(questions, 'question')} about {counted(images, 'image')}"
    if results.free_viewing:
        task = f"who viewed {counted(images, 'picture')} freely"
    origins = [f"{d.name} ({d.label})" for d in data_sets(results.settings.stimuli.citation)]
    cited = f" The gaze is from {listed(origins)}." if origins else ""
    if sources.pooled:
        return (
            f"We analysed {counted(questions, 'map')} of pooled gaze on {counted(images, 'image')}"
            f", each stretched over its image and summed in 32 × 32 cells.{cited}"
        )
    return (
        f"We analysed {sources.title.lower() or 'the gaze'} of "
        f"{counted(used.subject.nunique(), 'subject')} {task} "
        f"({counted(len(results.sessions), 'session')}{rate}).{cited}"
    )


def selection(results: Results) -> str:
    """A sentence, if a model's answers chose the questions."""
    rows = results.selection[among(results.selection.question_id, results.used.question_id)]
    chosen = rows[rows.stratum.isin(["correct", "wrong"])]
    if chosen.empty or len(results.selection) >= results.bank_size:
        return ""
    model = listed(filter(None, chosen.model.unique())) or "a model"
    return (
        f"The answers of {model} chose {len(chosen):,} of the study’s {results.bank_size:,} "
        "questions: its least confident correct ones and its most confident wrong ones."
    )


def _calibration(results: Results) -> str:
    errors = [
        f"{errors.mean():.{digits}f}{unit} over {counted(len(errors), 'session')}"
        for column, digits, unit in (("accuracy_deg", 2, "°"), ("accuracy_px", 0, " px"))
        if len(errors := results.used_signals[column].dropna())
    ]
    return f"The mean error on validation targets was {listed(errors)}." if errors else ""


def _drift(results: Results) -> str:
    trials = results["trials"][results["trials"].session.isin(results.used.session)]
    dots = any(has_dots(own) for _, own in trials.groupby("session"))
    if results.settings.method.drift == "none" or not dots:
        return ""
    return (
        "Where a dot came before each picture, drift was estimated from the gaze at it (stray dots "
        "left out, the rest smoothed over the session) and subtracted."
    )


def _filter(results: Results) -> str:
    given = int(results.sessions.session.isin(results.of_fixations).sum())
    if given == len(results.sessions):
        return "The data came as fixations; those beside the picture were dropped."
    also = f" Fixations were taken as given in {counted(given, 'session')}." if given else ""
    dropped = "Samples without a position or beside the picture were dropped"
    return f"{dropped}{_saccades(results.settings.method)}.{also}"


def _saccades(method: Method) -> str:
    if method.filter == "none":
        return "; saccades were not removed"
    if method.filter == "mean-step":
        return ", as were saccades: samples whose step from the last exceeded the session’s mean"
    ivt, idt, source = method.ivt, method.idt, cite("salvucci2000")
    settings, rule = {
        "ivt": (ivt, f"I-VT {source} at {ivt.velocity_deg_per_s:g}°/s over {ivt.window_ms:g} ms"),
        "idt": (idt, f"I-DT {source} at a dispersion of {idt.dispersion_deg:g}°"),
    }[method.filter]
    return (
        f", as were those outside the fixations found by {rule}"
        f"{', adapted to each session’s noise' if settings.adapt_to_noise else ''} (gaps of up to "
        f"{settings.max_gap_ms:g} ms bridged; fixations within {settings.merge_within_ms:g} ms and "
        f"{settings.merge_within_deg:g}° merged; at least {settings.min_duration_ms:g} ms long)"
    )


def _alignment(results: Results) -> str:
    if results["alignment"].empty:
        return ""
    kept = listed((row["target"] for row in results.misaligned if row["scored"]), limit=99)
    return (
        "Inputs were also read in other ways, such as flipped or mirrored, and were not scored if "
        "another reading fitted clearly better"
        f"{f'; despite that, we scored {kept} as given' if kept else ''}."
    )


def left_out(results: Results, but: str = "") -> str:
    """How many trials are left out for each kind of reason, ``but`` for one."""
    counts = Counter(reason.partition(":")[0] for reason in results["trials"].reason)
    return listed(f"{counts[k]:,} {why}" for k, why in _LEFT_OUT.items() if counts[k] and k != but)


def _trials(results: Results) -> str:
    return (
        f"We used each subject’s first usable trial of a {results.item} with at least "
        f"{results.settings.method.min_gaze_ms:g} ms of gaze left: {len(results.used):,} of "
        f"{counted(len(results['trials']), 'trial')}"
        f"{f', after leaving out {dropped}' if (dropped := left_out(results)) else ''}."
    )


def _regions(results: Results) -> str:
    images, detector = results.questions.image_id.unique(), results.settings.detector
    shown = [results.regions[image] for image in images if image in results.regions]
    if len(grids := set(map(grid_of, shown))) == 1 and (grid := grids.pop()):
        return f"Regions were the cells of a grid of {grid.columns} × {grid.rows}."
    sizes = np.array([len(regions) for regions in shown])
    origin = f"found by {detector.named(after_name)}" if detector else "given with the stimuli"
    if detector and detector.min_score:
        origin += f" with a score of at least {detector.min_score:g}"
    return f"Regions were boxes {origin}, {_span(sizes)} per image."


def _vote(results: Results) -> str:
    method = results.settings.method
    voters = f"at least {method.min_votes}" if method.min_votes else "more than half"
    dwell = f"at least {method.min_dwell_ms:g} ms" if method.min_dwell_ms else "any time"
    unit = "fixation" if results.units == ["fixations"] else "sample"
    return (
        f"Each {unit}’s time went to {_QUANTIZE[method.quantize]}, and a subject looked at the "
        f"regions that got {dwell}. The ground truth of a {results.item} with at least "
        f"{MIN_SUBJECTS} subjects was the regions that {voters} of them looked at."
    )


def _models(results: Results) -> str:
    """A sentence for each model. Those that are made alike share one."""
    alike: dict[str, list[str]] = {}
    for name in results.models:
        alike.setdefault(description(results, name), []).append(name)
    return " ".join(
        f"For {listed((f'“{name}”' for name in names), limit=len(names))} we scored {text}."
        for text, names in alike.items()
    )


def description(results: Results, name: str) -> str:
    """What was scored under this name."""
    settings = results.settings
    features = settings.features.named(after_name) if settings.features else ""
    study = {"features": features, "precision": settings.compute.precision}
    return settings.models[name].describe({**results.model_metadata[name], **study}, after_name)
