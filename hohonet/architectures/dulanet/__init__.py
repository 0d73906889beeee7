"""DuLa-Net."""
