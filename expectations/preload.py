"""Importing this module imports Great Expectations, with its telemetry off."""

from expectations.validation import great_expectations

great_expectations()
