"""What a subject is told to do, where the study does not say it in its own words."""

from gaze_platform.recorder.agenda import Agenda
from gaze_platform.settings.recorder import Recorder

_LAYOUTS = {
    "together": "You will see a picture with a question under it. Look at the picture as you "
    "naturally would to find the answer.",
    "sequential": "Read the question, then press Space to see its picture. Look as you naturally "
    "would to find the answer.",
    "picture-first": "You will see a picture, and afterwards a question about it. Look as you "
    "naturally would.",
    "picture-only": "You will see pictures, one at a time. Look at them as you naturally would.",
}
_TYPE = "Type a short answer, a word or a number, and press Enter."
_CHOOSE = "Where answers are listed, press the key beside yours."


def instructions(recorder: Recorder, agenda: Agenda) -> str:
    """The study's own, or else the ones that its protocol calls for."""
    viewing = [_LAYOUTS[recorder.layout]]
    if recorder.view_s:
        viewing.append(f"Each picture stays for {recorder.view_s:g} s.")
    elif recorder.layout != "together":
        viewing.append("Press Space when you have seen enough.")
    ways = sorted({_CHOOSE if one.choices else _TYPE for one in agenda.questions})
    paragraphs = (
        "Before each picture comes a dot. Look at its centre until it goes." * recorder.dot,
        " ".join(viewing),
        " ".join([*ways, "If you are unsure, guess."]) * (recorder.layout != "picture-only"),
        "The first few are for practice. " * bool(agenda.practice) + "Esc pauses.",
    )
    return recorder.instructions or "\n\n".join(filter(None, paragraphs))
