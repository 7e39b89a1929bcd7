"""Scores, agreement, baselines and intervals."""
