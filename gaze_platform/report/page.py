"""Filling a template, so that the page needs nothing outside itself and runs only our script."""

import base64
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from gaze_platform.errors import counted
from gaze_platform.report import wording

_HERE = Path(__file__).parent
_FILTERS = ("clipped", "figure", "listed", "percent", "signed", "whole")
#: Finds the id and the label of each section that asks for a link in the navigation.
_LINKS = re.compile(r'<\w+ id="([\w-]+)" data-link="([^"]+)"')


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
    return Markup("\n".join((_HERE / "templates" / name).read_text("utf-8") for name in names))


def _script_hash(*names: str) -> str:
    return "sha256-" + as_base64(hashlib.sha256(asset(*names).encode()).digest())


def _by_cell(table: pd.DataFrame, keys: list[str], by: list[str]) -> pd.DataFrame:
    """Pivot a table to one row per combination of ``keys``.

    The column ``cells`` holds a dict of the original rows. A row's key in it is its value in the
    first of the columns ``by`` that is not empty.
    """
    cells: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for row in table.itertuples():
        column = next(value for name in by if not pd.isna(value := getattr(row, name)))
        cells.setdefault(tuple(getattr(row, key) for key in keys), {})[column] = row
    return pd.DataFrame([(*key, found) for key, found in cells.items()], columns=[*keys, "cells"])


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_HERE / "templates", _HERE.parent / "analyses"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.filters |= {"counted": counted, "by_cell": _by_cell, "links": _LINKS.findall}
    environment.globals |= {"asset": asset, "script_hash": _script_hash}
    return environment


def render(name: str, **values: object) -> bytes:
    """The page from ``<name>.html`` under ``templates/`` or ``analyses/``, in UTF-8."""
    page = _environment().get_template(f"{name}.html").render(**values)
    return page.encode(errors="replace")  # a file's name may hold bytes that are no text


def section(own: ModuleType, **values: object) -> tuple[str, str]:
    """An analysis's ``section.html``: its variable ``top``, for the first screen, and the rest."""
    template = _environment().get_template(f"{own.__name__.split('.')[-2]}/section.html")
    filled = template.make_module(values | {"own": own})
    return _filled_parts(str(getattr(filled, "top", ""))), _filled_parts(str(filled))


def _filled_parts(html: str) -> str:
    """Without the folds and sections whose every table and plot has marked itself as empty."""

    def kept(part: re.Match[str]) -> str:
        is_empty = "<!--empty-->" in part[0] and not re.search("<(table|figure)", part[0])
        return "<!--empty-->" if is_empty else part[0]

    for tag in ("details", "section"):
        html = re.sub(rf"<{tag}\b.*?</{tag}>", kept, html, flags=re.DOTALL)
    return html
