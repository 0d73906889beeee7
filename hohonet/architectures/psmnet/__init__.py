"""PSMNet."""
