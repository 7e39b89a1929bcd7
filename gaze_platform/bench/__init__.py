"""Frozen public data sets, and a model's place among the known ones on each."""
