"""Thin Dagster assets: each brings one step of the pipeline up to date, and describes it."""
