"""The first stage: from params.yaml to a plan for every other stage."""
