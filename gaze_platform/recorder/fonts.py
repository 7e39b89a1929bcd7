"""A font that has every letter of a study, so that no subject is shown empty boxes."""

from collections import Counter
from importlib.util import find_spec
from pathlib import Path

from fontTools import unicodedata
from fontTools.ttLib import TTFont

from gaze_platform.errors import GazeError, list_first

#: Fonts that come with Kivy: the first looks better, and the second has more scripts.
_BUNDLED = ("Roboto-Regular.ttf", "DejaVuSans.ttf")


def choose_font(texts: dict[str, str], font: Path | None) -> Path:
    """The study's font, or a bundled one with every letter. ``texts`` are keyed by origin."""
    # Importing Kivy would start it, so only ask where it is.
    kivy = find_spec("kivy")
    assert kivy and kivy.origin
    bundled = [Path(kivy.origin).with_name("data") / "fonts" / name for name in _BUNDLED]
    needed = {c for c in set("".join(texts.values())) if c.isprintable() and not c.isspace()}
    for candidate in [font] if font else bundled:
        missing = needed - _letters(candidate)
        if not missing:
            return candidate
    places = [place for place, text in texts.items() if not missing.isdisjoint(text)]
    raise GazeError(
        f"The font {candidate.name} cannot draw {list_first(sorted(missing))} in "
        f"{list_first(places)}. Name a .ttf or .otf file that can, and has Latin letters too, as "
        "recorder.font in study.toml."
    )


def _letters(path: Path) -> set[str]:
    try:
        with path.open("rb") as file:
            return set(map(chr, TTFont(file, fontNumber=0, lazy=True).getBestCmap()))
    except Exception as error:  # a damaged table can fail in any way
        raise GazeError(
            f"{path} cannot be read as a font ({error}). Correct recorder.font in study.toml."
        ) from error


def shaping(text: str) -> dict[str, str]:
    """Kivy's options for the main script of a text; it joins and orders letters only if told."""
    scripts = Counter(unicodedata.script(letter) for letter in text if letter.isalpha())
    script = max(scripts, key=scripts.__getitem__, default="Latn")
    direction = unicodedata.script_horizontal_direction(script, "LTR")
    return {"font_script_name": script, "font_direction": direction.lower()}
