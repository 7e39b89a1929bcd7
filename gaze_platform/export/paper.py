"""``gaze export --paper``: tables, figures, the methods and their references."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import replacing, write_text
from gaze_platform.io.text import read_json
from gaze_platform.progress import Track
from gaze_platform.report import latex
from gaze_platform.report.caveats import caveats
from gaze_platform.report.drawing import COLUMN, PAGE, drawn
from gaze_platform.report.heat_figure import drawn_heat, heat_figure
from gaze_platform.report.methods import methods
from gaze_platform.report.references import cited
from gaze_platform.report.results import Results

#: The topics of ``findings.csv`` that a paper quotes.
_QUOTED = ("verdict", "model", "difference")
#: In the paper's folder: the SHA-256 of each file as the last export wrote it.
_WRITTEN = ".gaze-export.json"
#: There too: the SHA-256 of the study's path.
_STUDY = "study"


def paper_files(
    results: Results, questions: Sequence[str] | None, models: Sequence[str] | None, track: Track
) -> dict[str, bytes]:
    """The paper's files by path. ``questions`` and ``models`` choose the heat maps."""
    if not (paragraphs := methods(results)):
        raise GazeError(
            'The study has no used trial, so there is nothing to write. See "gaze run".'
        )
    texts, drawings = defaultdict[str, str](str), {}
    for table in filter(lambda own: any(own.blocks), results.brought("latex_tables")):
        text = latex.table(table._replace(caption=_captioned(results, table.caption)))
        texts[f"tables/{table.name.partition(':')[0]}.tex"] += text
    if maps := heat_figure(results, questions, models):
        path = "figures/heat-maps"
        drawings[f"{path}.pdf"] = drawn_heat(maps, results, PAGE, "pdf")
        caption = _captioned(results, maps.caption)
        texts[f"{path}.tex"] = latex.figure("heat-maps", caption, f"{path}.pdf", True)
    found = results.plots()
    for name, plot in track(found.items(), "Figures", len(found)):
        paths = {COLUMN: f"figures/{name}.pdf", PAGE: f"figures/{name}-wide.pdf"}
        drawings |= {path: drawn(plot, results.sources, s, "pdf") for s, path in paths.items()}
        wide = len(plot.panels) > 1
        caption, path = _captioned(results, plot.caption), paths[PAGE if wide else COLUMN]
        texts[f"figures/{name}.tex"] = latex.figure(name, caption, path, wide)
    works = cited(" ".join(paragraphs.values()), results.settings.stimuli.citation)
    texts |= {
        "example.tex": _example(results.name, list(texts)),
        "verdict.tex": "\n".join(map(latex.escaped, results.sentences(*_QUOTED))) + "\n",
        "caveats.tex": latex.paragraphs(dict(caveats(results)), works),
        "methods.tex": latex.paragraphs(paragraphs, works),
        "methods.txt": "\n\n".join(f"{title}. {t}" for title, t in paragraphs.items()) + "\n",
        "references.bib": latex.bibliography(works),
    }
    return drawings | {path: text.encode() for path, text in texts.items()}


def _captioned(results: Results, text: str) -> str:
    """The caption, with a label in front if the positions are not a person's gaze."""
    title = results.sources.title
    return text if title.lower() in text else f"{title}. {text}"


def _example(title: str, floats: list[str]) -> str:
    """A whole paper that uses every file."""
    lines = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[margin=0.8in]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\setcounter{dbltopnumber}{9}",
        f"{latex.command('title', title)}\\author{{}}\\date{{}}",
        r"\begin{document}",
        r"\maketitle",
        r"\section{Methods}",
        r"\input{methods}",
        r"\section{Results}",
        r"\input{verdict}",
        r"\section{Caveats}",
        r"\input{caveats}",
        *(f"\\input{{{path.removesuffix('.tex')}}}" for path in floats),
        r"\clearpage",
        r"\bibliographystyle{plain}",
        r"\bibliography{references}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def write_paper(folder: Path, files: Mapping[str, bytes], study: Path, replace: bool) -> None:
    """Write the files, and delete those of an earlier export that are no longer among them.

    The folder may be the paper's own, so a file that the user wrote or edited is overwritten only
    with ``replace``, and never deleted.
    """
    known = read_json(folder / _WRITTEN) if (folder / _WRITTEN).exists() else {}
    source = _digest(os.fsencode(study))
    if isinstance(known, dict) and known.get(_STUDY, source) != source and not replace:
        raise GazeError(
            f"{folder} holds the paper's files of a study in another folder, which would be lost. "
            "Nothing was written. Name another folder, or add --replace."
        )
    ours = {
        name
        for path in (*folder.glob("*.*"), *folder.glob("tables/*"), *folder.glob("figures/*"))
        if isinstance(known, dict) and (name := path.relative_to(folder).as_posix()) in known
        if known[name] == _digest(path.read_bytes())
    }
    theirs = [
        folder / name
        for name, content in files.items()
        if name not in ours and (folder / name).exists() and (folder / name).read_bytes() != content
    ]
    if theirs and not replace:
        raise GazeError(
            f"{list_first(theirs)} would be lost: you wrote or edited it. Nothing was "
            "written. Name another folder, rename your version, or add --replace."
        )
    for name in ours - files.keys():
        (folder / name).unlink()
    for name, content in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    digests = {name: _digest(content) for name, content in files.items()}
    write_text(folder / _WRITTEN, json.dumps(digests | {_STUDY: source}, indent=1) + "\n")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
