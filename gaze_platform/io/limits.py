"""The largest inputs that are accepted. Each is far above what a lab brings."""

from pathlib import Path

from gaze_platform.errors import GazeError

MAX_IMAGE_PIXELS = 150_000_000
MAX_IMAGE_SIDE_PX = 100_000
MAX_REGIONS = 4096
#: The largest table, export or JSON file, after unpacking. Each is held in memory while it is read.
MAX_FILE_BYTES = 8_000_000_000
#: Two hours at 2,000 Hz are 14.4 million rows.
MAX_ROWS = 100_000_000
#: The largest bundle for reviewers, unpacked.
MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES = 8_000_000_000, 200_000
#: The longest line of a table. A Tobii export with a column for each area of interest has thousands
#: of fields.
MAX_LINE_BYTES, MAX_FIELDS = 1 << 20, 20_000
MAX_SETTINGS_BYTES, MAX_SETTINGS_DEPTH = 1 << 20, 20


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


def check_lines(path: Path, content: bytes) -> None:
    """Refuse text with a line beyond the limit. It looks at only a few bytes of a sound file."""
    start, end = 0, len(content.rstrip(b"\0")) if content.endswith(b"\0") else len(content)
    while (stop := start + MAX_LINE_BYTES + 1) <= end:
        last = content.rfind(b"\n", start, stop)
        if last < 0 and (last := content.rfind(b"\r", start, stop)) < 0:
            line = (content.count(b"\n", 0, start) or content.count(b"\r", 0, start)) + 1
            raise GazeError(
                f"{path}, line {line}: it is longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                "Give each row a line of its own."
            )
        start = last + 1
