"""MatterportLayout."""
