"""LaTeX that needs only the packages booktabs and graphicx, and in which all text stays text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from gaze_platform.errors import printable
from gaze_platform.report import wording
from gaze_platform.report.references import Reference

_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_"},
    # A row that starts with [ or * would be read as an option of the \\ before it.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    # Not \{, since BibTeX counts braces whatever stands before them.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"{\ttfamily\char34}",
    "`": r"{\`{}}",
    **{"“": "``", "”": "''", "‘": "`", "’": "'", "–": "--", "—": "---", "…": r"\dots{}"},
    **{"ß": r"{\ss}", "æ": r"{\ae}", "ø": r"{\o}", "Ø": r"{\O}", "ł": r"{\l}", "Ł": r"{\L}"},
    **{
        sign: f"\\ensuremath{{{code}}}"
        for sign, code in {
            **{"−": "-", "×": r"\times", "±": r"\pm", "≥": r"\geq", "≤": r"\leq"},
            **{"°": r"^\circ", "₂": "_2", "σ": r"\sigma", "†": r"\dagger"},
        }.items()
    },
}
#: The combining accents that every font encoding has.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0307\u0308\u030a\u030c\u0327", "`'^~.\"rvc", strict=True)
)


class Table(NamedTuple):
    """A table of a paper. Those whose names are the same up to a colon share a file."""

    name: str
    caption: str
    headings: Sequence[str]
    #: A rule stands between the blocks of rows. The first column names the rows.
    blocks: Sequence[Sequence[Sequence[str]]]


class Raw(str):
    """Text that is LaTeX already."""


def escaped(text: str) -> Raw:
    """Escape any text, so that LaTeX prints it as it is and runs none of it."""
    if isinstance(text, Raw):
        return text
    # TeX would join two hyphens to a dash.
    pieces = re.split(r"(?<=-)(?=-)", printable(unicodedata.normalize("NFC", text)))
    return Raw("{}".join("".join(map(_letter, piece)) for piece in pieces))


def _letter(letter: str) -> str:
    if letter in _SIGNS or letter.isascii():
        return _SIGNS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"{{\\{_ACCENTS[marks[0]]}{{{base}}}}}"
    # XeLaTeX and LuaLaTeX take any letter. pdfLaTeX would stop at it, so it gets the number.
    return f"{{\\ifdefined\\Umathcode {letter}\\else[U+{ord(letter):04X}]\\fi}}"


def command(name: str, text: str) -> Raw:
    return Raw(f"\\{name}{{{escaped(text)}}}")


def _float(kind: str, wide: bool, body: Iterable[str]) -> str:
    name = f"{kind}*" if wide else kind
    return "\n".join([f"\\begin{{{name}}}[tbp]", r"\centering", *body, f"\\end{{{name}}}\n"])


def _caption(text: str, kind: str, labels: Iterable[str]) -> str:
    return "\n".join([command("caption", text), *(f"\\label{{{kind}:{own}}}" for own in labels)])


def interval(row: Any, column: str, bold: bool = False) -> Raw:
    """A row's figure, with the ends of its interval if it has one."""
    value, low, high = (getattr(row, column + end) for end in ("", "_low", "_high"))
    number = command("textbf", wording.figure(value)) if bold else escaped(wording.figure(value))
    ends = escaped(f"[{wording.figure(low)}, {wording.figure(high)}]")
    return number if pd.isna(low) else Raw(f"{number} {{\\scriptsize{ends}}}")


def cells(rows: pd.DataFrame, by: str, values: Any, cell: Callable[[Any], str]) -> list[str]:
    """For each of the values, the cell of the row that has it in the column ``by``."""
    found = {getattr(row, by): cell(row) for row in rows.itertuples()}
    return [found.get(value, wording.NOTHING) for value in values]


def by_kind(rows: pd.DataFrame, line: Callable[[pd.DataFrame], list[str]]) -> list[Any]:
    """A block for each kind, with the ``line`` of each name's rows."""
    kinds = rows.groupby("kind", sort=False)
    return [[line(own) for _, own in each.groupby("model", sort=False)] for _, each in kinds]


def table(given: Table, labels: Iterable[str]) -> str:
    _, caption, headings, blocks = given

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    rows = [text for block in blocks if block for text in (r"\midrule", *map(line, block))]
    body = [
        _caption(caption, "tab", labels),
        r"\smallskip\small",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        f"\\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        line(headings),
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return _float("table", len(headings) > 3, body)


def figure(labels: Iterable[str], caption: str, path: str, wide: bool) -> str:
    """A float. The figure keeps the size at which it was drawn, unless there is less room."""
    inches = 6.9 if wide else 3.3
    width = f"\\ifdim\\linewidth<{inches}in\\linewidth\\else{inches}in\\fi"
    options = f"width={width},height=0.8\\textheight,keepaspectratio"
    body = [f"\\includegraphics[{options}]{{{path}}}", _caption(caption, "fig", labels)]
    return _float("figure", wide, body)


def paragraphs(texts: Mapping[str, str], works: Iterable[Reference]) -> str:
    """Each paragraph under its heading, with a citation in the place of each work's label."""
    parts = [r"\providecommand{\citep}{\cite}"]
    parts += [f"{command('paragraph', f'{title}.')}\n{escaped(t)}" for title, t in texts.items()]
    text = "\n\n".join(parts)
    for work in works:
        text = text.replace(escaped(f" ({work.label})"), f"~\\citep{{{work.key}}}")
    return text + "\n"


def bibliography(works: Iterable[Reference]) -> str:
    """For BibTeX. Double braces keep a title's capitals, and an author who is no person."""
    entries = []
    for work in works:
        lines = [f"@{work.type}{{{work.key},"]
        for name, value in work.fields.items():
            as_typed = name == "title" or (name == "author" and "," not in value)
            text = f"{{{escaped(value)}}}" if as_typed else escaped(value)
            lines.append(f"  {name} = {{{text}}},")
        entries.append("\n".join([*lines, "}\n"]))
    return "\n".join(entries)
