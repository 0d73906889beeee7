"""From params.yaml to one validated plan per stage."""
