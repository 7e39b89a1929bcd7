"""The largest inputs that are accepted. Each is far above what a lab brings."""

MAX_IMAGE_PIXELS = 150_000_000
MAX_IMAGE_SIDE_PX = 100_000
MAX_REGIONS = 4096
#: Of a table, an export or a JSON file, after unpacking. Each is held in memory while it is read.
MAX_FILE_BYTES = 4_000_000_000
#: Two hours at 2,000 Hz are 14.4 million rows.
MAX_ROWS = 100_000_000
