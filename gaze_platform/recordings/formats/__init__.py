"""Recognising a gaze file by its content, and reading it."""

import re
from itertools import product
from pathlib import Path

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import is_parquet, read_content
from gaze_platform.io.tables.header import Header, possible_headers
from gaze_platform.recordings.formats import (
    bids,
    eyelink,
    fixation_table,
    jspsych,
    public_sets,
    pysaliency,
    winograd,
)
from gaze_platform.recordings.formats.export import Export, Hints, Scanpaths
from gaze_platform.recordings.formats.layout import (
    find_layout,
    places_of,
    refuse_rivals,
    require_named,
)
from gaze_platform.recordings.formats.programs import ANY_UNIT, PROGRAMS
from gaze_platform.recordings.formats.tabular import read_export

#: The readers of the data sets that come as a folder, by a file that is in it.
_FOLDERS = {
    public_sets.TASKVIS_SIGN: public_sets.read_taskvis,
    public_sets.OSIE_SIGN: public_sets.read_osie,
    winograd.SIGN: winograd.read,
    pysaliency.SIGN: pysaliency.read,
}


def read_gaze_file(path: Path, hints: Hints) -> Export | Scanpaths:
    """What a tracker's export, or a public data set's file or folder, holds."""
    if path.is_dir() or path.suffix == ".hdf5" or path.absolute().match(public_sets.OSIE_SIGN):
        if hints != Hints():
            raise GazeError(f"{path} is read as it was published. Leave out the flags on reading.")
        return _read_data_set(path)
    if bids.run_name(path):
        _only(path, hints, "stimulus", "question_id", "time")
        return bids.read_bids(path, hints)
    if hints.clock_offset:
        raise GazeError(f"{path} is not BIDS, so --clock-offset does not apply. Leave it out.")
    content = read_content(path, may_be_json=True)
    if is_parquet(content):
        raise GazeError(f"{path} is a Parquet file. Save its table as CSV, and give that file.")
    if re.match(rb'\s*(\[\s*[{\]]|\{\s*["}])', content):
        if jspsych.GAZE.encode() in content:
            _only(path, hints, *jspsych.LABELS)
            return jspsych.read_json_data(path, hints)
        _only(path, hints)
        return public_sets.read_coco_search18(path)
    if eyelink.is_asc(content):
        _only(path, hints)
        return eyelink.read_asc(path, content)
    return _read_table(path, content, hints)


def _read_data_set(path: Path) -> Scanpaths:
    if path.is_file() and path.suffix == ".hdf5":
        return pysaliency.read_file(path)
    if path.is_file():
        return public_sets.read_osie(path.absolute().parents[1])
    for folder, sign in product((path, path / "data"), _FOLDERS):
        if any(folder.glob(sign)):
            return _FOLDERS[sign](folder)
    raise GazeError(
        f"{path} is not the folder of TASKVIS, OSIE, Winograd or a pysaliency data set: it has no "
        f"{list_first(_FOLDERS, last=' or ')}. For a tracker's "
        f"exports, give the files, such as {path / '*.tsv'}."
    )


def _only(path: Path, hints: Hints, *roles: str) -> None:
    if others := hints.columns.keys() - set(roles):
        raise GazeError(
            f"{path} has no such column to name. Leave out --column {list_first(sorted(others))}."
        )


def _read_table(path: Path, content: bytes, hints: Hints) -> Export | Scanpaths:
    # Positions that the user names may have any unit, so no program's conventions apply.
    own_positions = any(role.endswith(("x", "y")) for role in hints.columns)
    layouts = ANY_UNIT if own_positions else PROGRAMS + ANY_UNIT
    headers = []
    for header in possible_headers(content):
        if jspsych.GAZE in header.names:
            _only(path, hints, *jspsych.LABELS)
            return jspsych.read_csv_data(path, content, header, hints)
        places = fixation_table.find_columns(path, header, hints.columns)
        if "time" not in hints.columns and not fixation_table.lacking(places):
            return fixation_table.read_fixation_table(path, content, header, places, hints)
        title = content[: min(header.end, 400)].decode(errors="replace")
        if found := find_layout(path, header, title, layouts, hints.columns):
            if found.layout.format == "table":
                refuse_rivals(path, content, header, found.layout.columns, hints.columns)
            return read_export(path, content, found, hints)
        headers.append(header)
    raise _unknown(path, headers, hints)


def _unknown(path: Path, headers: list[Header], hints: Hints) -> GazeError:
    if not headers:
        return GazeError(f"{path} is empty. Export it again.")
    header = max(headers, key=lambda h: sum(name[:1].isalpha() for name in h.names))
    require_named(path, header, hints.columns, places_of(path, header, {}, hints.columns))
    return GazeError(
        f"{path} is in no known format, or lacks the time or the gaze on the screen. Line "
        f"{header.line} has: {list_first((repr(name[:40]) for name in header.names), 40)}. Name a "
        "recording's columns with --column time=NAME --column x=NAME --column y=NAME, or a data "
        "set's with --column for subject, question_id (in free viewing, image_id), x, y and "
        "duration."
    )
