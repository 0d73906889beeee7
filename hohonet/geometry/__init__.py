"""Pure geometry in one convention: x right, y forward, z up, metres. See docs/conventions.md."""
