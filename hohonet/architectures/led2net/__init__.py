"""LED²-Net."""
