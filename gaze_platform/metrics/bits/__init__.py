"""Explained gaze, in bits: what a model adds to knowing where people look on any picture."""
