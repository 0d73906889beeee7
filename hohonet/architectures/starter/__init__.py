"""The starter."""
