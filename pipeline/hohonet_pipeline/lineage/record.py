"""The file that each table leaves for `hohonet lineage`. docs/lineage.md describes it."""

RECORD = "lineage.json"
FORMAT_VERSION = 1
KEPT = "kept."  # with a number, a tag of a training's run for each time that `hohonet keep` was used on it
