"""Depth: the ray distance of each pixel, in metres."""
