"""What a reader of this study should be warned of. Each rule is silent where it does not apply."""

from collections.abc import Iterator

from gaze_platform.errors import counted
from gaze_platform.quality.advice import FOUND
from gaze_platform.recordings.info import NOT_GAZE
from gaze_platform.report.methods import left_out, selection
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed, percent

#: A title, and a sentence or two.
Caveat = tuple[str, str]

FEW_SUBJECTS = 10
FEW_IMAGES = 20
MANY_UNUSED = 0.1


def caveats(results: Results) -> list[Caveat]:
    """All that apply."""
    rules = (_sources, _left_out, _checks, _sample, _selection, _models)
    own = [caveat for rule in rules for caveat in rule(results)]
    return [*own, *results.brought("caveats"), *_scope(results)]


def _sources(results: Results) -> Iterator[Caveat]:
    if results.sources.title:
        text = f"{results.sources.warning} These results do not show where people look."
        yield results.sources.title, text
    if results.sources.pooled:
        text = (
            "They have no single people, fixations or time. So there is no share of what other "
            "people explain, ground truth, score on pixels, time course or scanpath, and the "
            "intervals allow for other pictures but not for other people."
        )
        yield "The gaze is pooled maps", text
    sessions = results["sessions"]
    aside = sessions[sessions.source.isin(NOT_GAZE) & ~sessions.index.isin(results.sessions.index)]
    if len(aside):
        text = f"No score rests on {counted(len(aside), 'session')} from the source "
        yield "Unused sessions that are not gaze", f"{text}{listed(aside.source.unique(), 'or')}."


def _left_out(results: Results) -> Iterator[Caveat]:
    sessions, trials = results["sessions"], results["trials"]
    if rejected := int((sessions.status == "rejected").sum()):
        yield "Rejected sessions", f"The files of {counted(rejected, 'session')} cannot be scored."
    for model in results["models"].itertuples():
        if model.status != "ok":
            # The message may quote the model's own error, with its paths and options.
            yield f"{model.model} is rejected", "It has no scores. models.csv gives the cause."
    if broken := left_out(results, "excluded"):
        yield "Trials that are left out", f"Of the trials, we left out {broken}. See trials.csv."
    if len(trials) and (share := 1 - len(results.used) / len(trials)) > MANY_UNUSED:
        text = f"{percent(share)} of the trials are not used. trials.csv gives the reason for each."
        yield "Many trials are unused", text


def _checks(results: Results) -> Iterator[Caveat]:
    failed = results["checks"][~results["checks"].passed]
    if len(blind := failed.target[failed.check == "follows_question"]):
        text = (
            f"Different questions about one image get nearly the same attention from "
            f"{listed(blind)}. What that explains comes from the image, not from the question."
        )
        yield "Attention that ignores the question", text
    for detail, rows in failed[failed.check == "attention_sinks"].groupby("detail", sort=False):
        text = f"Much attention rests on a few patches, perhaps whatever they show: {detail}."
        yield f"Attention sinks in {listed(rows.target)}", text
    told = failed.check.isin(
        ["follows_question", "attention_sinks", "session_readable", "model_weights"]
    )
    if len(names := failed.check[~told].replace(FOUND).unique()):
        text = (
            f"The checks find {listed(names, limit=20)}. Only a measurement that is unusable is "
            "left out; a lesser fault stays in, and so does a subject who merely disagrees."
        )
        yield "Failed quality checks", text


def _sample(results: Results) -> Iterator[Caveat]:
    if results.used.empty:
        return
    if (images := results.images) < FEW_IMAGES:
        text = "The intervals are wide, and the held-out fits learn little from so few."
        yield f"Only {counted(images, 'image')}", text
    if results.sources.pooled:
        return
    if (subjects := results.used.subject.nunique()) == 1:
        yield "Only 1 subject", "Every figure holds for this subject alone."
    elif subjects < FEW_SUBJECTS:
        text = (
            "The bits’ intervals allow for the choice of subjects; those of the other scores do "
            "not. So few subjects also predict each other poorly, which raises a model’s "
            "share of their bits."
        )
        yield f"Only {counted(subjects, 'subject')}", text
    signals = results.used_signals
    simulated = results.sessions.session[results.sessions.source.isin(NOT_GAZE)]
    unknown = signals.accuracy_deg.isna() & signals.accuracy_px.isna()
    if count := int((unknown & ~signals.target.isin(simulated)).sum()):
        text = (
            f"No calibration error is on record for {counted(count, 'session')}. An offset would "
            "move gaze out of small regions: look at the scanpaths."
        )
        yield "The tracker’s accuracy is unknown", text


def _selection(results: Results) -> Iterator[Caveat]:
    if how := selection(results):
        text = (
            f"{how} They do not stand for the model as a whole, and a difference between correct "
            "and wrong may be one of confidence."
        )
        yield "The questions are not a random sample", text


def _models(results: Results) -> Iterator[Caveat]:
    noted = results["models"].query("status == 'ok' and message != ''")
    for message, rows in noted.groupby("message", sort=False):
        yield f"On {listed(rows.model)}", message


def _scope(results: Results) -> Iterator[Caveat]:
    if len(results.used) and results.models:
        text = (
            "Attention that matches gaze need not be what a model relies on. Bits and gains "
            "compare within a study, not across pictures, tasks or sets of regions."
        )
        yield "What the scores do not show", text
