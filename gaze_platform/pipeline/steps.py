"""Every step, with all that its output depends on.

A step's fingerprint is made of the code's version, its ``inputs`` and the fingerprints of what it
``needs``. Whatever a builder reads must be among those, or its result would go stale unnoticed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gaze_platform.schemas import result_tables as tables
from gaze_platform.schemas import verdict_tables
from gaze_platform.schemas.schema import Schema

if TYPE_CHECKING:
    from gaze_platform.pipeline.ledger import Ledger


@dataclass(frozen=True)
class Step:
    """One kind of output."""

    name: str
    #: ``module:function`` in this package. It takes the ``Run``, and then the session or model if
    #: there is one. It returns a ``Built``; for a session, a job that does, which can be pickled.
    builder: str
    #: Its settings and the digests of its files, as plain data, given the session or model.
    inputs: Callable[["Ledger", str], object] = lambda ledger, part: None
    needs: tuple[str, ...] = ()
    #: Steps that must be built first, but whose bearing on this one ``inputs`` states more closely.
    after: tuple[str, ...] = ()
    per: Literal["study", "session", "model"] = "study"
    #: The tables that it writes to ``results/``.
    results: tuple[Schema, ...] = ()
    #: The other files that it owns there. One that it does not make this time is deleted.
    files: tuple[str, ...] = ()
    #: Whether its results list the sessions that wait.
    remarks: bool = False


def _questions(ledger: "Ledger", _: str) -> object:
    stimuli = ledger.study.settings.stimuli
    return [ledger.study.digests(path) for path in (stimuli.questions, stimuli.annotations)]


def _selection(ledger: "Ledger", _: str) -> object:
    return ledger.study.digests(ledger.study.root / "selection.csv")


def _raw(ledger: "Ledger", session: str) -> object:
    return [(path.name, ledger.study.digest(path)) for path in ledger.study.sessions[session].paths]


def _filtered(ledger: "Ledger", _: str) -> object:
    settings = ledger.study.settings
    own = settings.method.fixation_filter
    return settings.method.filter, ledger.study.plain([own, settings.screen] if own else [])


def _filters(ledger: "Ledger", _: str) -> object:
    settings = ledger.study.settings
    return ledger.study.plain([settings.method.ivt, settings.method.idt, settings.screen])


def _quantized(ledger: "Ledger", session: str) -> object:
    study, images = ledger.study, ledger.shown(session)
    regions = {question: study.image_key("regions", image) for question, image in images.items()}
    return study.settings.method.quantize, regions


def _regions(ledger: "Ledger", _: str) -> object:
    study, images = ledger.study, sorted(set(ledger.asked().values()))
    source = study.settings.stimuli.regions
    whole = study.digest(source) if isinstance(source, Path) and not source.is_dir() else None
    return whole, study.regions_key, [study.image_key("regions", image) for image in images]


def _quality(ledger: "Ledger", _: str) -> object:
    study = ledger.study
    return study.settings.method.min_gaze_ms, study.digests(study.root / "exclusions.csv")


def _ground_truth(ledger: "Ledger", _: str) -> object:
    method = ledger.study.settings.method
    return method.min_dwell_ms, method.min_votes


def _attention(ledger: "Ledger", name: str) -> object:
    study = ledger.study
    model = study.settings.models[name]
    asked = [study.question_key(name, *pair) for pair in ledger.asked().items()]
    folders = [value.is_dir() for _, value in model if isinstance(value, Path)]
    return study.model_key(name), folders, asked, ledger.recorded(), study.settings.method.quantize


def _settings(*names: str) -> Callable[["Ledger", str], object]:
    return lambda ledger, _: ledger.study.plain([getattr(ledger.study.settings, n) for n in names])


def _pictures(ledger: "Ledger", _: str) -> object:
    study, images = ledger.study, sorted(set(ledger.asked().values()))
    pictures = [study.image_key("picture", image) for image in images]
    return study.plain(study.settings), pictures


def _everything(ledger: "Ledger", _: str) -> object:
    return _pictures(ledger, ""), ledger.study.digests(ledger.study.root / "study.toml")


_STIMULI = ("questions", "selection", "raw_sessions")
_CHECKS = ("gaze_checks", "agreement_checks", "model_checks")
#: In an order in which they can be built, the most urgent first.
STEPS = {
    step.name: step
    for step in (
        Step("questions", "stimuli:question_bank", _questions),
        Step("selection", "stimuli:selection", _selection),
        Step("raw_sessions", "sessions:raw", _raw, per="session"),
        Step("filtered_gaze", "sessions:filtered", _filtered, ("raw_sessions",), per="session"),
        Step(
            "image_regions",
            "stimuli:image_regions",
            _regions,
            after=_STIMULI,
            results=(tables.REGIONS,),
        ),
        Step(
            "quantized_gaze",
            "sessions:quantized",
            _quantized,
            needs=("filtered_gaze",),
            after=("questions", "image_regions"),
            per="session",
        ),
        Step(
            "session_quality",
            "ground:session_quality",
            _quality,
            needs=("questions", "selection", "image_regions", "quantized_gaze"),
            results=(
                tables.SESSIONS,
                tables.TRIALS,
                tables.STEP_DISTANCES,
                tables.FIXATIONS,
                tables.GAZE_COUNTS,
            ),
            remarks=True,
        ),
        Step("gaze_checks", "checks:gaze", _settings("checks"), ("session_quality",)),
        Step(
            "ground_truth",
            "ground:ground_truth",
            _ground_truth,
            needs=("session_quality",),
            results=(
                tables.GROUND_TRUTH,
                tables.CONSENSUS,
                tables.AGREEMENT,
                tables.PAIR_AGREEMENT,
            ),
        ),
        Step("agreement_checks", "checks:agreement", _settings("checks"), ("ground_truth",)),
        Step(
            "attention",
            "scoring:attention",
            _attention,
            needs=("questions", "image_regions"),
            after=_STIMULI,
            per="model",
        ),
        Step(
            "metric_tables",
            "scoring:metric_tables",
            lambda ledger, _: ledger.study.settings.method.attended,
            needs=("ground_truth", "attention"),
            results=(tables.MODELS, *tables.SCORE_TABLES),
        ),
        Step("model_checks", "checks:models", _settings("checks"), ("metric_tables",)),
        Step(
            "quality_report",
            "report:quality_report",
            needs=_CHECKS,
            results=(tables.CHECKS,),
            files=("quality.html",),
            remarks=True,
        ),
        Step(
            "provenance",
            "provenance:provenance",
            _everything,
            needs=("metric_tables",),
            files=("provenance.json",),
        ),
        Step(
            "verdict",
            "verdict:verdict",
            _settings("method", "screen"),
            needs=("metric_tables",),
            results=verdict_tables.VERDICT_TABLES,
        ),
        Step(
            "variant_gaze", "sensitivity:variant_gaze", _filters, ("quantized_gaze",), per="session"
        ),
        Step(
            "sensitivity",
            "sensitivity:sensitivity",
            _settings("method", "screen"),
            needs=("verdict", "variant_gaze"),
            results=verdict_tables.SENSITIVITY_TABLES,
        ),
        Step(
            "report",
            "report:report",
            _pictures,
            needs=("sensitivity", "quality_report"),
            files=("report.html", "figures/verdict.svg", "figures/sensitivity.svg"),
        ),
    )
}
