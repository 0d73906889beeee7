"""The user's own panoramas."""
