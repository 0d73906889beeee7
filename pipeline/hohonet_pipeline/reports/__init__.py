"""Markdown, figures and results.csv, from scores alone."""
