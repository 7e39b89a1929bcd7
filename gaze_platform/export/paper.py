"""``gaze export --paper``: tables, figures, the methods and their references."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gaze_platform.analyses.bits import across
from gaze_platform.analyses.bits.plots import explained, shared
from gaze_platform.errors import GazeError, list_first, printable
from gaze_platform.io.files import replacing, write_text
from gaze_platform.io.text import read_json
from gaze_platform.progress import Track
from gaze_platform.report import latex
from gaze_platform.report.caveats import caveats
from gaze_platform.report.drawing import COLUMN, PAGE, Plot, drawn
from gaze_platform.report.heat_figure import drawn_heat, heat_figure
from gaze_platform.report.labels import labelled
from gaze_platform.report.methods import methods
from gaze_platform.report.references import Reference, cited, data_sets
from gaze_platform.report.results import Results
from gaze_platform.report.sources import Sources
from gaze_platform.report.wording import listed

#: The topics of ``findings.csv`` that a paper quotes.
_QUOTED = ("verdict", "model", "difference")
_SECTIONS = {"methods": "Methods", "verdict": "Results", "caveats": "Caveats"}
#: In the paper's folder: the SHA-256 of each file as the last export wrote it.
_WRITTEN = ".gaze-export.json"
#: There too: the SHA-256 of each study's path.
_STUDY = "study"


def paper_files(
    studies: Mapping[str, Results],
    questions: Sequence[str] | None,
    models: Sequence[str] | None,
    track: Track,
) -> dict[str, bytes]:
    """The paper's files by path. ``questions`` and ``models`` choose the heat maps."""
    paper = _Paper(several=len(studies) > 1)
    shown = {name: replace(labelled(own), name=name) for name, own in studies.items()}
    if paper.several:
        paper.add_comparison(shown)
    for name, results in shown.items():
        labels = studies[name].settings.labels()
        chosen = models and [labels.get(model, model) for model in models]
        paper.add_study(results, questions, chosen, track)
    paper.texts["references.bib"] = latex.bibliography(paper.works.values())
    paper.texts["example.tex"] = _example(listed(studies, limit=99), list(paper.texts))
    return paper.drawings | {path: text.encode() for path, text in paper.texts.items()}


def study_names(roots: Sequence[Path]) -> list[str]:
    """Their folders' names, with as many of the folders above as tell them apart."""
    for depth in range(1, max(len(root.parts) for root in roots) + 1):
        names = [printable("/".join(root.parts[-depth:])) for root in roots]
        if len(set(map(_tag, names))) == len(roots):
            return names
    raise GazeError(f"{list_first(roots)} would have the same labels. Rename one.")


def _tag(name: str) -> str:
    """Starts a study's labels and the names of its PDFs, so that two studies share none."""
    words = re.sub(r"[\W_]+", "-", name.lower()).strip("-") or "study"
    return re.sub(r"[^ -~]", lambda letter: f"{ord(letter[0]):x}", words)


class _Paper:
    """The files so far."""

    def __init__(self, several: bool) -> None:
        self.several, self.works = several, dict[str, Reference]()
        self.texts, self.drawings = defaultdict[str, str](str), dict[str, bytes]()

    def _names(self, name: str, results: Results) -> list[str]:
        """An item's labels. The first names its files, and the last is in no other study."""
        return [name] * (not self.several) + [f"{_tag(results.name)}-{name}"]

    def add_study(
        self,
        results: Results,
        questions: Sequence[str] | None,
        models: Sequence[str] | None,
        track: Track,
    ) -> None:
        if not (paragraphs := methods(results)):
            raise GazeError(
                f'{results.name} has no used trial, so there is nothing to write. See "gaze run".'
            )
        for table in filter(lambda own: any(own.blocks), results.brought("latex_tables")):
            names = self._names(table.name, results)
            text = latex.table(table._replace(caption=_captioned(table, results)), names)
            self.texts[f"tables/{names[0].partition(':')[0]}.tex"] += text
        if maps := heat_figure(results, questions, models):
            names, pdf = self._names("heat-maps", results), drawn_heat(maps, results, PAGE, "pdf")
            self._add_figure(names, _captioned(maps, results), {"": pdf}, True)
        found = results.plots()
        for name, plot in track(found.items(), "Figures", len(found)):
            plot = replace(plot, caption=_captioned(plot, results))
            self._add_plot(self._names(name, results), plot, results.sources)
        works = [
            replace(work, key=f"{_tag(results.name)}-data") if work.key == "gazedata" else work
            for work in cited(" ".join(paragraphs.values()), results.settings.stimuli.citation)
        ]
        self.works |= {work.key: work for work in works}
        texts = {
            "methods.tex": latex.paragraphs(paragraphs, works),
            "verdict.tex": "\n".join(map(latex.escaped, results.sentences(*_QUOTED))) + "\n",
            "caveats.tex": latex.paragraphs(dict(caveats(results)), works),
            "methods.txt": "\n\n".join(f"{title}. {t}" for title, t in paragraphs.items()) + "\n",
        }
        self.texts |= {self._names(name, results)[0]: text for name, text in texts.items()}

    def add_comparison(self, studies: Mapping[str, Results]) -> None:
        """One table and one figure of the bits in all studies that have any."""
        titled = {_titled(own): own for own in studies.values() if len(own["bits"])}
        if not titled:
            return
        rows = pd.concat(explained(own).assign(study=title) for title, own in titled.items())
        table, data = across.table(rows), _data(*titled.values())
        table = table._replace(caption=f"{table.caption} {data}")
        self.texts["tables/studies.tex"] = latex.table(table, ["studies"])
        plot = across.plot(rows, {title: shared(own) for title, own in titled.items()})
        self._add_plot(["studies"], replace(plot, caption=f"{plot.caption} {data}"), Sources())

    def _add_plot(self, names: list[str], plot: Plot, sources: Sources) -> None:
        sizes = {"": COLUMN, "-wide": PAGE}
        pdfs = {end: drawn(plot, sources, size, "pdf") for end, size in sizes.items()}
        self._add_figure(names, plot.caption, pdfs, len(plot.panels) > 1)

    def _add_figure(
        self, names: list[str], caption: str, pdfs: dict[str, bytes], wide: bool
    ) -> None:
        """LaTeX takes the first PDF of a name on its search path, so it gets the study's own."""
        end = "-wide" if wide and "-wide" in pdfs else ""
        path = f"figures/{names[-1]}{end}.pdf"
        self.drawings |= {f"figures/{names[0]}{own}.pdf": pdf for own, pdf in pdfs.items()}
        self.drawings[path] = pdfs[end]
        self.texts[f"figures/{names[0]}.tex"] = latex.figure(names, caption, path, wide)


def _titled(results: Results) -> str:
    """A study's name, which says so if the positions are not a person's gaze."""
    return f"{results.name} ({results.sources.gaze})" if results.sources.title else results.name


def _captioned(item: Any, results: Results) -> str:
    """Its caption with its data, and with a warning in front if that is not a person's gaze."""
    title, text = results.sources.title, f"{item.caption} {_data(results)}"
    return text if title.lower() in item.caption else f"{title}. {text}"


def _data(*studies: Results) -> str:
    def named(results: Results) -> str:
        sets = listed(own.name for own in data_sets(results.settings.stimuli.citation))
        return f"{results.name} ({sets})" if sets else results.name

    return f"Data: {listed(map(named, studies), limit=99)}."


def _example(title: str, paths: list[str]) -> str:
    """A whole paper that uses every file."""
    inputs = {path: f"\\input{{{path[:-4]}}}" for path in paths if path.endswith(".tex")}
    body: list[str] = []
    for name, heading in _SECTIONS.items():
        body.append(latex.command("section", heading))
        body += [f"{line}\n" for p, line in inputs.items() if re.fullmatch(f"[^/]*{name}.tex", p)]
    lines = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[margin=0.8in]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\setcounter{dbltopnumber}{9}",
        f"{latex.command('title', title)}\\author{{}}\\date{{}}",
        r"\begin{document}",
        r"\maketitle",
        *body,
        # LaTeX can hold only a few dozen floats that wait for their page.
        *(
            line + r"\clearpage" * (place % 20 == 19)
            for place, line in enumerate(own for path, own in inputs.items() if "/" in path)
        ),
        r"\clearpage",
        r"\bibliographystyle{plain}",
        r"\bibliography{references}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def write_paper(
    folder: Path, files: Mapping[str, bytes], studies: Sequence[Path], overwrite: bool
) -> None:
    """Write the files, and delete those of an earlier export that are no longer among them.

    The folder may be the paper's own, so a file that the user wrote or edited is overwritten only
    with ``overwrite``, and never deleted.
    """
    known = read_json(folder / _WRITTEN) if (folder / _WRITTEN).exists() else {}
    sources = [_digest(os.fsencode(study)) for study in studies]
    before = str(known.get(_STUDY, "")).split() if isinstance(known, dict) else []
    if {*before} - {*sources} and not overwrite:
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
    if theirs and not overwrite:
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
    write_text(
        folder / _WRITTEN, json.dumps(digests | {_STUDY: " ".join(sources)}, indent=1) + "\n"
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
