"""A lab's own definitions: loading them, and bringing their checks to the quality page."""

import json
import runpy
import traceback
from dataclasses import dataclass, field
from pathlib import Path

import dagster as dg

from assets.partitions import sessions
from expectations.lab import latest_results
from gaze_platform.engine.fingerprints import sha256
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_text
from gaze_platform.packages import imports_from


@dataclass(frozen=True)
class Lab:
    defs: dg.Definitions = field(default_factory=dg.Definitions)
    #: The SHA-256 of their file; empty if there is none.
    digest: str = ""

    @property
    def assets(self) -> list[dg.AssetsDefinition]:
        """Their assets and asset checks that can join our runs: none with partitions of its own."""
        given = [*(self.defs.assets or ()), *(self.defs.asset_checks or ())]
        own = [asset for asset in given if isinstance(asset, dg.AssetsDefinition)]
        apart = {key for a in own if a.partitions_def not in (None, sessions) for key in a.keys}
        return [a for a in own if apart.isdisjoint([*a.keys, *(c.asset_key for c in a.check_keys)])]

    def collect_checks(self, instance: dg.DagsterInstance, store: OutputStore) -> None:
        """Store their checks' latest results, for the quality page."""
        rows = latest_results(
            instance, [spec for asset in self.assets for spec in asset.check_specs]
        )
        _store(store, checks=[row | {"detail": store.study.redact(row["detail"])} for row in rows])

    def mark(self, store: OutputStore, has_run: bool) -> None:
        """Note whether these definitions have had their run, or still need one."""
        _store(store, definitions=self.digest if has_run else "")


def _store(store: OutputStore, **state: object) -> None:
    if (study := store.study).lab != study.lab | state:
        study.lab = study.lab | state
        write_text(study.derived / "lab.json", json.dumps(study.lab))
        store.forget()


def load_lab(path: Path | None) -> Lab:
    """Run the file, which may import the modules beside it, and take its ``defs``."""
    if path is None:
        return Lab()
    try:
        with imports_from(path.parent):
            defs = runpy.run_path(str(path), run_name="lab_definitions").get("defs")
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise GazeError(
            f"{place}: {type(error).__name__}: {error}. Mend the code, and run again."
        ) from error
    if not isinstance(defs, dg.Definitions):
        raise GazeError(
            f"{path} has no defs. End it with: defs = dagster.Definitions(assets=[...])"
        )
    return Lab(defs, sha256(path))
