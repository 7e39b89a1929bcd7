"""The largest inputs that are accepted. Each is far above what a lab brings."""

from pathlib import Path

from gaze_platform.errors import GazeError

MAX_IMAGE_PIXELS = 150_000_000
MAX_IMAGE_SIDE_PX = 100_000
MAX_REGIONS = 4096
#: Of a table, an export or a JSON file, after unpacking. Each is held in memory while it is read.
MAX_FILE_BYTES = 8_000_000_000
#: Two hours at 2,000 Hz are 14.4 million rows.
MAX_ROWS = 100_000_000


def check_bytes(path: Path, size: int) -> None:
    """Refuse a file beyond the limit."""
    if size > MAX_FILE_BYTES:
        raise GazeError(
            f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it, or export "
            "it again with one recording to a file and fewer columns."
        )


def check_rows(path: Path, count: int) -> None:
    """Refuse a table beyond the limit."""
    if count > MAX_ROWS:
        raise GazeError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")
