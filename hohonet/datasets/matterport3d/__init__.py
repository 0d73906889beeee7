"""Matterport3D."""
