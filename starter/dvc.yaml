# `make starter`. These are the main pipeline's stages, in a DVC project of their own so that the default run leaves
# them out. docs/starter.md is the model card.
stages:
  # Each plan holds the hashes of its stage's code, so a plan that comes out the same reruns nothing.
  resolve:
    desc: Check params.yaml, and write every other stage's plan.
    cmd: hohonet resolve
    always_changed: true
    outs:
      - data/starter/plan: {cache: false}

  source:
    desc: Render the synthetic homes.
    cmd: hohonet stage data/starter/plan/source/homes.json
    deps:
      - data/starter/plan/source/homes.json
    outs:
      - data/starter/sources/homes.json

  prepare:
    desc: Turn them into a checked cache.
    cmd: hohonet stage data/starter/plan/prepare/homes.json
    deps:
      - data/starter/plan/prepare/homes.json
      - data/starter/sources/homes.json
    outs:
      - data/starter/cache/homes

  train:
    desc: Train the starter.
    cmd: hohonet stage data/starter/plan/train/starter.json
    deps:
      - data/starter/plan/train/starter.json
      - data/starter/cache/homes
    outs:
      - data/starter/models/starter
      - data/starter/runs/starter.json
    plots:
      - data/starter/curves/starter.csv: {x: step, y: loss}

  install:
    desc: Put its weights where commands look when none are named.
    cmd: cp -f data/starter/models/starter/seed0.safetensors starter.safetensors
    deps:
      - data/starter/models/starter
    outs:
      - starter.safetensors
