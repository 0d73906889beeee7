"""Checkpoints as other authors released them: what network each holds, and its weights under our names."""
