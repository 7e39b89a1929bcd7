"""``gaze ui``: Dagster's UI behind a guard, and a watcher that checks new sessions at once."""
