"""Filling a template, so that the page needs nothing outside itself and runs only our script."""

import base64
import hashlib
import json
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from gaze_platform.errors import counted
from gaze_platform.report import wording
from gaze_platform.report.headline import share

_FILTERS = (
    "clipped",
    "figure",
    "group_name",
    "listed",
    "percent",
    "probe_label",
    "signed",
    "whole",
)


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{as_base64(content)}"


def as_json(data: object) -> Markup:
    """JSON for a script element. Without a ``<``, no text can end the element or open a comment."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


def asset(*names: str) -> Markup:
    """These files of ``templates/`` as one text, with the Unix line ends that a browser hashes."""
    folder = files("gaze_platform.report") / "templates"
    return Markup("\n".join((folder / name).read_text(encoding="utf-8") for name in names))


def _script_hash(*names: str) -> str:
    return "sha256-" + as_base64(hashlib.sha256(asset(*names).encode()).digest())


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gaze_platform.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.filters |= {"counted": counted, "share": share}
    environment.globals |= {"asset": asset, "script_hash": _script_hash, "BEYOND": wording.BEYOND}
    return environment


def compile_templates() -> None:
    """Compile all templates now, so that a process that waits for work renders without delay."""
    for name in _environment().list_templates(["html"]):
        _environment().get_template(name)


def render(name: str, **values: object) -> bytes:
    """The page from ``templates/<name>.html``, in UTF-8."""
    page = _environment().get_template(f"{name}.html").render(**values)
    return page.encode(errors="replace")  # a file's name may hold bytes that are no text
