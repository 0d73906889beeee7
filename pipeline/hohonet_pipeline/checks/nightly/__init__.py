"""The nightly checks: everything is computed again, and held to what was accepted."""
