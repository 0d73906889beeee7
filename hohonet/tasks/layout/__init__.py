"""Room layout from one panorama."""
