"""params.yaml: what it may hold, and how its templates and profiles are applied."""
