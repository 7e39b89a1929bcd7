"""``report.html`` and its figures."""

from collections.abc import Iterator
from typing import Any

from gaze_platform.progress import Track
from gaze_platform.report.caveats import caveats
from gaze_platform.report.drawing import HALF, NARROW, WIDE, drawn
from gaze_platform.report.gallery import gallery
from gaze_platform.report.methods import methods
from gaze_platform.report.page import as_json, data_uri, render, section
from gaze_platform.report.pictures import embed
from gaze_platform.report.references import cited
from gaze_platform.report.results import Results

#: What the figures, the finished sections, the gallery and its pictures may take together.
_BYTES, _MOST_PICTURE_BYTES = 13_500_000, 8_000_000


def report_files(results: Results, track: Track, preview: str = "") -> dict[str, bytes]:
    """The page and its figures, by their paths under ``results/``.

    ``preview`` is the section that shows the regions before anything is recorded.
    """
    figures, items = dict(_figures(results, track)), f"#{results.item.capitalize()}s"
    values = {"results": results, "sources": results.sources, "figures": figures, "items": items}
    each = [section(own, **values) for own in results.sections]
    top, sections = ("".join(own[part] for own in each) for part in (0, 1))
    room = _BYTES - len((top + preview + sections).encode(errors="replace"))
    shown = gallery(results, room * 3 // 4, track)
    room -= len(shown.json.encode(errors="replace"))
    pictures = embed(shown.images, results.picture, min(room, _MOST_PICTURE_BYTES), track)
    paragraphs = methods(results)
    page = render(
        "report",
        **values,
        top=top,
        preview=preview,
        sections=sections,
        gallery=shown,
        pictures=pictures,
        picture_data=as_json([pictures.uris.get(image) for image in shown.images]),
        methods=paragraphs,
        references=cited(" ".join(paragraphs.values()), results.settings.stimuli.citation),
        caveats=caveats(results),
    )
    return {"report.html": page} | {
        f"figures/{name}.svg": f["svgs"][0] for name, f in figures.items()
    }


def _figures(results: Results, track: Track) -> Iterator[tuple[str, dict[str, Any]]]:
    """A plot with named rows also has a narrow version, for phones."""
    found = results.plots()
    for name, plot in track(found.items(), "Figures", len(found)):
        sizes = (WIDE, NARROW) if plot.rows else (HALF,)
        svgs = [drawn(plot, results.sources, size, "svg") for size in sizes]
        uris = [data_uri(svg, "image/svg+xml") for svg in svgs]
        yield name, {"caption": plot.caption, "svgs": svgs, "uris": uris}
