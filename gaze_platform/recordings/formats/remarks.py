"""The lines of an export that are not rows: titles, reports and repeated headers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from gaze_platform.recordings.formats.layout import Found


@dataclass(frozen=True)
class Remarks:
    """``texts`` maps line numbers to remarks. ``headers`` lists the lines of repeated headers."""

    title: str
    texts: dict[int, str]
    headers: list[int]


def set_apart(content: bytes, found: Found) -> tuple[bytes, Found, Remarks]:
    """The table with those lines emptied, so that each row keeps its line's number."""
    header, layout = found.header, found.layout
    top = content[: header.end]
    line = top.rstrip(b"\r\n").splitlines()[-1]
    title = top.decode(errors="replace")
    texts: dict[int, str] = {}
    headers: list[int] = []
    if layout.remarks or layout.before_message or content.find(line, header.end) >= 0:
        body = content[header.end :]
        body = body if b"\n" in body else body.replace(b"\r", b"\n")
        headers = list(_by_line(re.finditer(re.escape(line), body), body, header.line))
        body = body.replace(line, b"")
        if layout.remarks:
            texts = _by_line(re.finditer(layout.remarks, body), body, header.line)
            body = re.sub(layout.remarks, b"", body)
        if layout.before_message:
            body, found = _with_message_column(body, found)
        content = top + body
    if header.separator == "," and re.search(rb"[,\n]\(", content[len(top) - 1 : len(top) + 9999]):
        content = top + re.sub(rb"\([^()\r\n]*\)", rb'"\g<0>"', content[header.end :])
    return content, found, Remarks(title, texts, headers)


def _by_line(matches: Iterable[re.Match[bytes]], body: bytes, above: int) -> dict[int, str]:
    found, line, counted = {}, above + 1, 0
    for match in matches:
        line += body.count(b"\n", counted, match.start())
        counted = match.start()
        found[line] = match[0].decode(errors="replace")
    return found


def _with_message_column(body: bytes, found: Found) -> tuple[bytes, Found]:
    """Move each text that has a row of its own into the column of the messages."""
    names, mark = found.header.names, found.header.separator.encode()
    if "message" not in found.places:
        header = replace(found.header, names=[*names, "Event"])
        found = replace(found, header=header, places=found.places | {"message": len(names)})
    bare = rb'(?m)^("?-?[0-9][0-9.%s]*"?)%s([^%s\r\n]+)[%s]*(?=[\r\n])'
    lead = found.layout.before_message.replace(b"\t", re.escape(mark))
    pattern = bare % (b"" if mark == b"," else b",", lead, mark, mark)
    return re.sub(pattern, rb"\1" + mark * found.places["message"] + rb"\2", body), found
