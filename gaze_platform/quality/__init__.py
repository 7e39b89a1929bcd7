"""Data quality: the tables of sessions and trials, the checks, and the search for misalignments."""
