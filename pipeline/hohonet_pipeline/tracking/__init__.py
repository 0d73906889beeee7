"""Runs, and logging them to MLflow."""
