"""AtlantaNet."""
