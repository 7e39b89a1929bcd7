"""Fingerprints, stored outputs, the plan, the study's lock and the runner.

Planning imports neither pandas nor Dagster, so that a run with nothing to do is quick.
"""
