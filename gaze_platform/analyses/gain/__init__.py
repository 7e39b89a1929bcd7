"""The gain: whether attention alone picks the regions better than a blind guess."""
