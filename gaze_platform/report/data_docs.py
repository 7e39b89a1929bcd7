"""Data Docs that work offline.

Great Expectations writes each page's content. Its own layout loads scripts and styles from seven
other hosts, so the content goes into ours.
"""

import json
import re
from string import Template
from typing import Any

from gaze_platform.recordings.names import file_name
from gaze_platform.report.page import render
from gaze_platform.report.sources import Sources


def data_docs_files(records: list[dict[str, Any]]) -> dict[str, bytes]:
    """By path, the index and each suite's page and JSON files. See ``validation.run_suite``."""
    named = {file_name(record["suite"]["name"]): record for record in records}
    common = {"sources": Sources(), "suites": named, "filled": _filled, "rounded": _rounded}
    files = {"index.html": render("data_docs", page=None, **common)}
    for name, record in named.items():
        files[f"{name}.html"] = render("data_docs", page=name, **common)
        files[f"expectations/{name}.json"] = json.dumps(record["suite"], indent=2).encode()
        files[f"validations/{name}.json"] = json.dumps(record["result"], indent=2).encode()
    return files


def _filled(text: dict[str, Any]) -> str:
    """One of Great Expectations' sentences, with its values in place."""
    values = dict(text.get("params") or {})
    values |= {name: "" for name in values if "html" in name}
    values |= {"icon": values.get("markdown_status_icon", "")} if "icon" in values else {}
    return _rounded(Template(str(text.get("template", ""))).safe_substitute(values).strip())


def _rounded(value: object) -> str:
    """With each long decimal number cut to three digits."""
    long = r"(?<![\w./-])-?\d+\.\d{3,}(e-\d+)?(?![\w/])"
    return re.sub(long, lambda n: f"{float(f'{float(n[0]):.3g}'):g}", str(value))
