"""Dagster's view of the study folder, the GPU and the compute cluster, and its own instance."""
