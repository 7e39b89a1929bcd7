"""The works that a methods text cites.

The text cites a work by its label in brackets, such as "(Das et al., 2016)". So the text alone
says which works were used, and LaTeX's citations can take the labels' places.
"""

import re
from dataclasses import dataclass
from functools import cache

import tomlkit

from gaze_platform.report.page import asset
from gaze_platform.settings.attribution import METHODS


@dataclass(frozen=True)
class Reference:
    key: str
    label: str
    #: BibTeX's entry type and fields, as plain text.
    type: str
    fields: dict[str, str]
    #: For a data set: its name, and a pattern for what its import writes as ``stimuli.citation``.
    name: str = ""
    citation: str = ""
    #: For a network: a pattern for the names of its checkpoints.
    checkpoints: str = ""


@cache
def _known() -> dict[str, Reference]:
    entries = tomlkit.parse(str(asset("references.toml"))).unwrap()
    for paper in filter(None, (method.paper for method in METHODS.values())):
        fields = paper._asdict()
        key, label = fields.pop("key"), fields.pop("label")
        entries[key] = {"label": label, "type": "inproceedings", "fields": fields}
    return {key: Reference(key, **entry) for key, entry in entries.items()}


def cite(key: str) -> str:
    return f"({_known()[key].label})"


def after_name(name: str) -> str:
    """A space and the paper with this key, or of the family that a checkpoint's name shows."""
    families = (
        r.key for r in _known().values() if r.checkpoints and re.search(r.checkpoints, name, re.I)
    )
    key = name if name in _known() else next(families, None)
    return f" {cite(key)}" if key else ""


def data_sets(citation: str) -> list[Reference]:
    """Those that ``stimuli.citation`` names. Any other text in it is a reference as it stands."""
    found = [r for r in _known().values() if r.citation and re.search(r.citation, citation)]
    for reference in found:
        citation = re.sub(reference.citation, "", citation)
    if rest := citation.strip().rstrip("."):
        fields = {"key": "Gaze data", "note": rest}
        found.append(Reference("gazedata", rest, "misc", fields, name="published data"))
    return found


def cited(text: str, citation: str) -> list[Reference]:
    """The works that a methods text cites, in order of their labels."""
    works = _known() | {reference.key: reference for reference in data_sets(citation)}
    return sorted((r for r in works.values() if f"({r.label})" in text), key=lambda r: r.label)
