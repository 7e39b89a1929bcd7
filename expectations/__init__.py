"""The data-quality checks: Great Expectations suites, reported as Dagster asset checks."""
