"""The largest inputs that are accepted. Each is far above what a lab brings."""

MAX_IMAGE_PIXELS = 150_000_000
MAX_IMAGE_SIDE_PX = 100_000
MAX_REGIONS = 4096
