"""ZInD."""
