"""Predictions on users' own panoramas, and pictures of them."""
