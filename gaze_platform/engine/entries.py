"""One step's output in ``derived/``: Parquet tables and a manifest, named by their fingerprint."""

import json
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.tables import Output, Tables
from gaze_platform.errors import Transient
from gaze_platform.io.files import replacing, write_text

if TYPE_CHECKING:
    import pandas as pd


#: In each step's folder: the fingerprint of each part as it was last materialized.
LATEST = "latest"


class Damaged(Transient):
    """A stored output cannot be read. It has been discarded, so the next run rebuilds it."""


@dataclass(frozen=True)
class Manifest:
    """Written last, so an entry without one is not there."""

    metadata: dict[str, Any]
    #: The size in bytes of each table's file.
    sizes: dict[str, int]
    rows: dict[str, int]
    #: The SHA-256 of each file that was written to ``results/``.
    results: dict[str, str]
    #: The ``Study.unscored_files`` that those results list.
    unscored_files: dict[str, str]
    transient_error: str


@dataclass(frozen=True)
class Entry:
    """The place of one output. It can be sent to another machine that shares the folder."""

    folder: Path
    key: str

    def path(self, table: str) -> Path:
        return self.folder / f"{self.key}.{table}.parquet"

    @property
    def _manifest_path(self) -> Path:
        return self.folder / f"{self.key}.json"

    def manifest(self) -> Manifest | None:
        """The manifest, if the entry is there and whole."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            manifest = Manifest(**json.loads(self._manifest_path.read_bytes()))
            if all(self.path(name).stat().st_size == size for name, size in manifest.sizes.items()):
                return manifest
        return None

    def write(
        self,
        output: Output,
        results: dict[str, str] | None = None,
        unscored_files: dict[str, str] | None = None,
    ) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self.discard()
        for name, table in output.tables.items():
            columns = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
            with replacing(self.path(name)) as scratch:
                pq.write_table(
                    columns,
                    scratch,
                    compression="lz4",
                    use_dictionary=False,
                    write_statistics=False,
                    write_page_checksum=True,
                )
        manifest = Manifest(
            metadata=dict(output.metadata),
            sizes={name: self.path(name).stat().st_size for name in output.tables},
            rows={name: len(table) for name, table in output.tables.items()},
            results=results or {},
            unscored_files=unscored_files or {},
            transient_error=output.transient_error,
        )
        write_text(self._manifest_path, json.dumps(vars(manifest)))

    def tables(self, manifest: Manifest) -> Tables:
        return Tables(manifest.rows, self.read, manifest.metadata)

    def read(self, table: str) -> "pd.DataFrame":
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.path(table), page_checksum_verification=True) as file:
                return file.read(use_threads=False).to_pandas(use_threads=False)
        except (OSError, ValueError, pa.ArrowException) as error:
            self.discard()
            raise Damaged(f"{self.path(table)} is damaged. Run again to rebuild it.") from error

    def discard(self) -> None:
        """Make the entry count as not there."""
        with suppress(OSError):
            self._manifest_path.unlink()


def latest_entries(folder: Path) -> dict[str, Entry]:
    """By part, a step's outputs as they were last materialized."""
    with suppress(OSError, ValueError, AttributeError):
        keys = json.loads((folder / LATEST).read_bytes())
        return {part: Entry(folder, key) for part, key in keys.items()}
    return {}


#: A fingerprint with any endings, a half-written file, or a step's list of its latest outputs.
_OURS = re.compile(rf"[0-9a-f]{{32}}(\..+)?|\.[0-9a-f]{{32}}\.part|{LATEST}")


def prune(folder: Path, kept: Collection[str] = ()) -> None:
    """Delete a folder's outputs, but for the ``kept`` ones; and the folder, if it is empty.

    Only names that we give are deleted, because the folder may be a link to one with other files.
    """
    for path in list(folder.glob("*")):
        if _OURS.fullmatch(path.name) and {path.name, path.name.partition(".")[0]}.isdisjoint(kept):
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    with suppress(OSError):
        folder.rmdir()
