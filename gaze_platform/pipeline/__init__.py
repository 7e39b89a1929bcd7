"""A study's steps, what is out of date, and the files that they keep. Dagster only drives it.

Planning imports neither pandas nor Dagster, so that a run with nothing to do is quick.
"""
