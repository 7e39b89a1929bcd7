"""The sensor that keeps a study's results up to date."""
