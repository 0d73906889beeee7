"""What every other layer needs: processes, places, YAML, and the hashes of code."""
