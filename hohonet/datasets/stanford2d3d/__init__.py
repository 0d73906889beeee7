"""Stanford2D3D."""
