"""``[recorder.prompts]``: the recorder's own words, which a study may replace."""

import difflib
import re
from functools import cache
from importlib.resources import files

#: A placeholder that the recorder fills in, such as ``{number}``.
PLACE = re.compile(r"\{([^{}]*)\}")


@cache
def english() -> dict[str, str]:
    """The default prompts, by their keys."""
    import tomlkit

    text = files("gaze_platform.settings").joinpath("prompts.toml").read_text("utf-8")
    return tomlkit.parse(text).unwrap()["recorder"]["prompts"]


def checked_prompts(prompts: dict[str, str]) -> dict[str, str]:
    """Refuse an unknown key, and a placeholder that the recorder would not fill."""
    for key, text in prompts.items():
        if key not in english():
            close = difflib.get_close_matches(key.lower(), english(), n=1)
            hint = f"did you mean {close[0]}?" if close else "a setting goes above this table."
            raise ValueError(f"has no {key}; {hint} The prompts are in settings/prompts.toml")
        places = PLACE.findall(english()[key])
        if unknown := [place for place in PLACE.findall(text) if place not in places]:
            known = ", ".join(f"{{{place}}}" for place in places) or "nothing"
            raise ValueError(f"cannot fill {{{unknown[0]}}} in {key}, where it can fill {known}")
    return prompts
