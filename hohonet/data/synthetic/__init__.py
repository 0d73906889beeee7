"""Seeded, ray-traced homes, written in the formats of the real datasets."""
