"""Seeded, ray-traced homes, written in the formats of the real datasets.

`generate` is the way in. A `Home` is drawn as a `plan`, built by `shell` and `furnishing`, lit by `rendering`, and
photographed by `camera`. Lengths are metres on the home's plan, with z up from the floor.
"""
