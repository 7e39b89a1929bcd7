"""Exporting a study: a paper's files, and a reviewer's bundle."""
