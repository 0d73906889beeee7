"""One package per task. Training uses only its `objective`; `decoding`, `scoring` and `metrics` come after."""
