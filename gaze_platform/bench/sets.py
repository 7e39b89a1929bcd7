"""The frozen sets: fetching their files by hash, and making a study of them."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.files import replacing, sha256
from gaze_platform.progress import Track

_GITHUB = "https://raw.githubusercontent.com"
_DOWNLOADS_AT_ONCE, _RETRIES = 4, 2


@dataclass(frozen=True)
class FrozenSet:
    """Some files of a public repository at one commit. ``<name>.sha256`` lists them."""

    name: str
    about: str
    repository: str
    commit: str
    #: The folder of the repository in which the files' paths start.
    folder: str
    terms: str
    citation: str
    #: How many of the pictures it takes, where one file has the gaze on more.
    first: int | None = None

    @property
    def notice(self) -> str:
        source = f"From github.com/{self.repository} at {self.commit[:7]}"
        return f"{self.name}: {self.about}. {source}. {self.terms} Cite {self.citation}."

    @property
    def hashes(self) -> dict[str, str]:
        lines = (Path(__file__).parent / f"{self.name}.sha256").read_text("utf-8").splitlines()
        return {path: digest for digest, path in map(str.split, lines)}

    @property
    def cache(self) -> Path:
        import pooch

        home = os.environ.get("GAZE_CACHE_DIR") or pooch.os_cache("gaze-platform")
        return Path(home, f"{self.name}-{self.commit[:7]}").expanduser().absolute()

    def fetch(self, copy: Path | None, track: Track) -> Path:
        """The cached folder of just these files, filled from a ``copy`` or else by download."""
        files, hashes = self.cache / "files", self.hashes
        if copy:
            copy = copy / self.folder if (copy / self.folder).is_dir() else copy
            self._refuse_other_files(copy)
        lacking = _unlike(files, hashes)
        if copy:
            for name in lacking:
                with replacing(files / name) as scratch:
                    shutil.copyfile(copy / name, scratch)
        elif lacking:
            self._download(files, lacking, track)
        return files

    def _refuse_other_files(self, copy: Path) -> None:
        if unlike := _unlike(copy, self.hashes):
            each = (f"{n} {'differs' if (copy / n).exists() else 'is missing'}" for n in unlike)
            raise GazeError(
                f"{copy} is not the frozen set {self.name}: {list_first(each, 3)}. Give a copy of "
                f"{self.repository} at commit {self.commit[:7]}, cloned with "
                '"-c core.autocrlf=false", or name no copy to have it downloaded.'
            )

    def _download(self, files: Path, names: list[str], track: Track) -> None:
        import pooch

        host = os.environ.get("GAZE_DATA_URL", _GITHUB).rstrip("/")
        address = f"{host}/{self.repository}/{self.commit}/{self.folder}".rstrip("/") + "/"
        source = pooch.Pooch(files, address, self.hashes, retry_if_failed=_RETRIES)
        pooch.get_logger().setLevel("WARNING")  # or it prints a line for each file

        def download(name: str) -> None:
            (files / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                source.fetch(name)
            except (OSError, ValueError) as error:
                wrong = not isinstance(error, OSError) and "SHA256" in str(error)
                cause = "its hash is not the frozen one" if wrong else str(error).rstrip(".")
                raise GazeError(
                    f"{address}{name} cannot be downloaded: {cause}. Run again to go on from "
                    f"there, or give a copy of the repository: --data {self.name}=FOLDER."
                ) from error

        label = f"Downloading {counted(len(names), 'file')} of {self.name}"
        threads = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
        try:
            list(track(threads.map(download, names), label, len(names)))
        finally:
            threads.shutdown(cancel_futures=True)

    def make_study(self, root: Path, copy: Path | None, track: Track) -> None:
        """Import it, unless that is done. An import writes ``study.toml`` last."""
        from gaze_platform.recordings.importing import import_files
        from gaze_platform.recordings.importing.exports import Request

        if not (root / "study.toml").exists():
            import_files(root, [self.fetch(copy, track)], Request(first=self.first), track)
        elif copy:
            self.fetch(copy, track)


def _unlike(folder: Path, hashes: dict[str, str]) -> list[str]:
    """The files that the folder lacks, or has with other content."""
    return [n for n, h in hashes.items() if not (folder / n).is_file() or sha256(folder / n) != h]


_SETS = (
    FrozenSet(
        "osie-100",
        "15 people view 100 photos freely",
        "NUS-VIP/predicting-human-gaze-beyond-pixels",
        "4a467890fcb40a2fec04cdded552760942bac7a4",
        "data",
        "MIT licence; the photos were gathered from the web.",
        "Xu et al. (2014), Predicting human gaze beyond pixels, Journal of Vision 14(1)",
        first=100,
    ),
    FrozenSet(
        "taskvis",
        "47 people answer one of three questions on each of 16 charts",
        "MarcWong/Scanpath_Analysis",
        "221a34cc6ab983a5aeffd5a434215a5502fad71b",
        "taskvis",
        "No licence is named; the charts belong to their publishers.",
        "Polatsek et al. (2018), Computers & Graphics, doi:10.1016/j.cag.2018.01.010",
    ),
    FrozenSet(
        "winograd",
        "200 people see 18 of 36 photos under one of four tasks, whose wording is model-labelled",
        "shravan1394/WinogradDataset",
        "a0d7ecff52fa10707f46b062b7769a7d1fabad42",
        "",
        "MIT licence.",
        "Murlidaran and Eckstein (2025), Nature Communications, doi:10.1038/s41467-025-67673-w",
    ),
)
SETS = {own.name: own for own in _SETS}
