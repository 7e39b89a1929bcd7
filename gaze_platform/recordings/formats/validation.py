"""A tracker's calibration and validation errors, as each program records them."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from statistics import fmean

from gaze_platform.recordings.formats.export import Message, Validation

_NUMBER = r"[0-9]{1,6}(?:[.,][0-9]+)?(?:[eE]-[0-9]{1,3})?"
_EYELINK = re.compile(rf"!CAL VALIDATION .*\b(LEFT|RIGHT) .*ERROR ({_NUMBER}) avg")
_RECALIBRATED = re.compile(r"!CAL CALIBRATION .*\b(GOOD|FAIR|POOR)\b")
#: PyGaze gives an error along each axis, and Gazepoint's calibration its distance.
_REPORTS = {
    "accuracy_deg": r"accuracy \((?:in )?degrees\)",
    "accuracy_px": r"accuracy \(in pixels\)|CALIBRATE_RESULT_SUMMARY",
    "precision_px": r"precision \(RMS noise in pixels\)",
}
_PART = re.compile(rf"\b(?:([LR]?)[XY]|AVE_ERROR)=\"* ?({_NUMBER})", re.I)
#: The lines about the two eyes are logged this close together.
_TOGETHER_S = 0.1


def of_eyelink(messages: Iterable[Message], eyes: Collection[str]) -> list[Validation]:
    """The mean over the ``eyes`` that give the gaze. It holds until the next calibration."""
    errors: list[tuple[float, list[float]]] = []
    for time_s, text in messages:
        if _RECALIBRATED.match(text):
            errors.append((time_s, []))
        elif found := _EYELINK.match(text):
            if not errors or time_s - errors[-1][0] > _TOGETHER_S:
                errors.append((time_s, []))
            if found[1].lower() in eyes:
                errors[-1][1].append(_value(found[2]))
    return [Validation(time_s, accuracy_deg(own)) for time_s, own in errors]


def accuracy_deg(errors: Collection[float]) -> dict[str, float]:
    """The figures of a validation that gave these eyes' errors."""
    return {"accuracy_deg": round(fmean(errors), 4)} if errors else {}


def of_reports(lines: Iterable[Message]) -> list[Validation]:
    """The validations in PyGaze's and Gazepoint's logs. A repeated figure starts a new one."""
    found: list[Validation] = []
    for time_s, text in lines:
        name = next((n for n, start in _REPORTS.items() if re.search(start, text, re.I)), None)
        by_eye: dict[str, list[float]] = {}
        for eye, number in _PART.findall(text) if name else ():
            by_eye.setdefault(eye, []).append(_value(number))
        if name and by_eye:
            if not found or name in found[-1].figures:
                found.append(Validation(time_s, {}))
            found[-1].figures[name] = round(fmean(math.hypot(*xy) for xy in by_eye.values()), 4)
    return found


def of_columns(row: Mapping[str, object]) -> list[Validation]:
    """Pro Lab's. Without a validation, the errors at the calibration's own targets stand in."""
    for test in ("validation_", "calibration_"):
        cells = {r.removeprefix(test): str(row[r]) for r in row if r.startswith(test)}
        if figures := {name: _value(c) for name, c in cells.items() if re.fullmatch(_NUMBER, c)}:
            return [Validation(-math.inf, figures)]
    return []


def last_number(given: object) -> list[float]:
    """BIDS asks for a number. Converters also write ``"0.5 deg"``, or list every validation."""
    return [_value(number) for number in re.findall(_NUMBER, str(given))[-1:]]


def _value(number: str) -> float:
    return float(number.replace(",", "."))
