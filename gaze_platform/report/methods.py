"""The methods paragraph, written from the settings and the tables."""

from pathlib import Path

import numpy as np

from gaze_platform.errors import counted
from gaze_platform.gaze.voting import MIN_SUBJECTS
from gaze_platform.metrics.bits.estimates import MIN_BITS
from gaze_platform.metrics.intervals import RESAMPLES
from gaze_platform.metrics.verdict import MIN_JUDGES
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed
from gaze_platform.schemas.ids import among
from gaze_platform.settings import AnyModel
from gaze_platform.settings.hub import Pretrained
from gaze_platform.settings.method import Method
from gaze_platform.settings.stimuli import Grid

_QUANTIZE = {"smallest": "the smallest region that held it", "all": "every region that held it"}
_FRAMES = {"stretch": "", "pad": ", on the image padded to a square"}
_FRAMES["center-crop"] = ", on the image’s central square"
#: By the first word of a trial's ``reason``.
_LEFT_OUT = {
    "excluded": "by exclusion",
    "unusable": "for lost or frozen signal or a bad calibration",
    "misaligned": "for gaze or regions that another reading fitted better",
    "tryout": "from tryouts without a tracker",
    "copy": "from copies of other sessions",
}


def methods(results: Results) -> str:
    """What was done, for a paper; empty while no trial is used."""
    if results.used.empty:
        return ""
    parts = (
        _data,
        _calibration,
        _drift,
        _filter,
        _trials,
        _regions,
        _vote,
        _models,
        _bits,
        _verdict,
    )
    return " ".join(filter(None, (part(results) for part in parts)))


def _span(values: np.ndarray) -> str:
    least, most = f"{values.min():,.0f}", f"{values.max():,.0f}"
    return least if least == most else f"{least} to {most}"


def _data(results: Results) -> str:
    used, sources = results.used, results.sources
    images = results.questions.image_id[among(results.questions.question_id, used.question_id)]
    rates = results.used_signals.rate_hz.dropna()
    rate = f", sampled at {_span(rates.to_numpy())} Hz" if len(rates) else ""
    if rate and (given := int(results.sessions.session.isin(results.of_fixations).sum())):
        rate = f": {len(results.sessions) - given:,}{rate[1:]}, and {given:,} as fixations"
    stimuli = results.settings.stimuli
    task = f"on {counted(len(images), 'question')} about {counted(images.nunique(), 'image')}"
    if stimuli.free_viewing:
        task = f"who viewed {counted(images.nunique(), 'picture')} freely"
    cited = f" The gaze is from: {stimuli.citation.rstrip('.')}." if stimuli.citation else ""
    return (
        f"We analysed {sources.title.lower() or 'the gaze'} of "
        f"{counted(used.subject.nunique(), 'subject')} {task} "
        f"({counted(len(results.sessions), 'session')}{rate}).{cited}"
    )


def _calibration(results: Results) -> str:
    errors = [
        f"{errors.mean():.{digits}f}{unit} over {counted(len(errors), 'session')}"
        for column, digits, unit in (("accuracy_deg", 2, "°"), ("accuracy_px", 0, " px"))
        if len(errors := results.used_signals[column].dropna())
    ]
    return f"The mean error on validation targets was {listed(errors)}." if errors else ""


def _drift(results: Results) -> str:
    if results.settings.method.drift == "none":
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
    ivt, idt = method.ivt, method.idt
    settings, rule = {
        "ivt": (ivt, f"I-VT ({ivt.velocity_deg_per_s:g}°/s over {ivt.window_ms:g} ms"),
        "idt": (idt, f"I-DT (a dispersion of {idt.dispersion_deg:g}°"),
    }[method.filter]
    return (
        f", as were those outside the fixations found by {rule}"
        f"{', adapted to each session’s noise' if settings.adapt_to_noise else ''}; gaps of up to "
        f"{settings.max_gap_ms:g} ms bridged; fixations within {settings.merge_within_ms:g} ms and "
        f"{settings.merge_within_deg:g}° merged; at least {settings.min_duration_ms:g} ms long)"
    )


def _trials(results: Results) -> str:
    counts = results.left_out(*_LEFT_OUT)
    left_out = listed(f"{count:,} {_LEFT_OUT[kind]}" for kind, count in counts.items())
    return (
        f"We used each subject’s first usable trial of a {results.item} with at least "
        f"{results.settings.method.min_gaze_ms:g} ms of gaze left: {len(results.used):,} of "
        f"{counted(len(results['trials']), 'trial')}"
        f"{f', after leaving out {left_out}' if counts else ''}."
    )


def _pretrained(model: Pretrained) -> str:
    if isinstance(model.name, Path):
        return "a pretrained model from a local folder"
    return model.name + (f" at revision {model.revision}" if model.revision else "")


def _regions(results: Results) -> str:
    source, detector = results.settings.stimuli.regions, results.settings.detector
    if isinstance(source, Grid):
        return f"Regions were the cells of a grid of {source.columns} × {source.rows}."
    shown = results.questions.image_id.unique()
    sizes = np.array([len(results.regions[image]) for image in shown if image in results.regions])
    origin = f"found by {_pretrained(detector)}" if detector else "given with the stimuli"
    if detector and detector.min_score:
        origin += f" with a score of at least {detector.min_score:g}"
    return f"Regions were boxes {origin}, {_span(sizes)} per image."


def _vote(results: Results) -> str:
    method = results.settings.method
    voters = f"at least {method.min_votes}" if method.min_votes else "more than half"
    dwell = f"at least {method.min_dwell_ms:g} ms" if method.min_dwell_ms else "any time"
    return (
        f"Each sample’s time went to {_QUANTIZE[method.quantize]}, and a subject looked at the "
        f"regions that got {dwell}. The ground truth of a question with at least {MIN_SUBJECTS} "
        f"subjects was the regions that {voters} of them looked at."
    )


def _model(model: AnyModel, features: Pretrained | None) -> str:
    if model.kind == "mcan":
        backbone = features and _pretrained(features)
        pooled = f", on features of {backbone} pooled over each region" if backbone else ""
        return f"MCAN’s pooling attention over regions{pooled}"
    if model.kind == "table":
        return "given weights per region"
    if model.kind == "hub":
        layers = f" in layers {listed(model.layers, limit=99)}" if model.layers else ""
        return f"{model.attention} attention of {_pretrained(model)}{layers}"
    return ("given maps" if model.kind == "maps" else "a custom model") + _FRAMES[model.frame]


def _models(results: Results) -> str:
    if not results.models:
        return ""
    settings = results.settings
    named = [f"{n} ({_model(settings.models[n], settings.features)})" for n in results.models]
    mapped = (results["mean_scores"].score == "nss").any()  # which every map gets
    rule, _, amount = settings.method.attended.partition(":")
    attended = {
        "above-uniform": "the regions with at least a uniform share of the weight",
        "top": f"its top {amount} regions by weight",
        "mass": f"the fewest regions that held {amount} of the weight",
    }[rule]
    return (
        f"We scored {listed(named, limit=len(named))}. "
        f"{'Maps were summed into regions by the same rule as gaze. ' if mapped else ''}"
        f"For precision and CPIG (Salim, 2020), a model attended to {attended}, and a question "
        "was a hit if the intersection over union (IoU) of these and the ground truth reached a "
        "threshold; intervals are Wilson’s."
    )


def _bits(results: Results) -> str:
    if results.explained.empty:
        return ""
    rungs = set(results.explained.beyond)
    boxes = " Beyond regions, both fits also had a map of the boxes." if "regions" in rungs else ""
    swapped = (
        " Beyond other questions, the same fit was given the maps of the picture’s other questions."
    )
    return (
        "Explained gaze is the gain in log₂ likelihood of held-out gaze (five folds of images, on "
        "a lattice of 32 × 32) when six features of a map, with non-negative coefficients, join 14 "
        f"polynomial terms of position in a softmax.{boxes}"
        f"{swapped if 'other-questions' in rungs else ''} Its 95% interval is Student’s t on the "
        "variance over both images and subjects, and an effect counts as shown if the interval "
        f"lies above {MIN_BITS:g} bits. Intervals of differences hold jointly (max-t)."
    )


def _verdict(results: Results) -> str:
    if results.overall.empty:
        return ""
    return (
        f"For the scores on regions, each subject of a question with at least {MIN_JUDGES} was "
        "held out in turn. With k the number of regions that this subject looked at, we took the "
        "IoU of a ranking’s top k regions (averaged over the orders of any ties) with those that "
        "more than half of the others looked at. The gain is the mean IoU less the higher of two "
        "floors: k random regions (chance), and the top k of the gaze on all other images (the "
        f"blind map). Its 95% interval comes from {RESAMPLES:,} bootstrap resamples of the images, "
        "widened by Student’s t; the intervals of paired differences are Bonferroni-corrected."
    )
