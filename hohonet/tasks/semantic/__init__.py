"""Semantics: the class of each pixel."""
