"""Readers of gaze files."""
