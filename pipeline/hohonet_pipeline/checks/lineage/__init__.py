"""From a number back to all that made it. It reads small files only, and imports neither torch nor MLflow."""
