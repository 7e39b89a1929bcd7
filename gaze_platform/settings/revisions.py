"""``revisions.toml``: the commit that each pretrained model had when the study first used it."""

from pathlib import Path

from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_text
from gaze_platform.io.text import read_text
from gaze_platform.settings.hub import Pins, is_commit

FILE = "revisions.toml"
_HEADING = """\
# Written by Gaze Platform: the commit that each pretrained model had when this study first used it.
# Keep this file with the study. To move a model on, set its revision in study.toml.

"""


def read_pins(root: Path) -> Pins:
    """By model name, the commit of each branch or tag."""
    path = root / FILE
    if not path.exists():
        return {}
    import tomlkit

    advice = "Restore it, or delete it to pin the models anew."
    try:
        pins = tomlkit.parse(read_text(path)).unwrap()
    except tomlkit.exceptions.TOMLKitError as error:
        raise GazeError(f"{path}: {error}. {advice}") from error
    for name, commits in pins.items():
        if not isinstance(commits, dict) or not all(map(is_commit, commits.values())):
            raise GazeError(f"{path}: {name} has no commit of 40 digits and letters. {advice}")
    return pins


def write_pin(root: Path, name: str, revision: str, commit: str) -> None:
    """Add one pin. Do it under the study's lock."""
    import tomlkit

    pins = read_pins(root)
    pins.setdefault(name, {})[revision] = commit
    write_text(root / FILE, _HEADING + tomlkit.dumps(pins))
