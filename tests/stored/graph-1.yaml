# The pipeline, from the reports back to the data. Each stage is listed before what it needs, so that DVC finishes
# one table before it starts on the next.
#
# `resolve` turns params.yaml into one plan per stage. A plan holds that stage's parameters and the hash of every
# source file that it imports, so a stage that depends on its plan reruns exactly when its settings or code change.
# A stage whose dataset is absent writes placeholders, and its cells say "not run".
stages:
  report:
    foreach: ${reports}
    do:
      cmd: hohonet stage data/${profile}/plan/report/${key}.json
      deps:
        - data/${profile}/plan/report/${key}.json
        - data/${profile}/parts/${key}
      outs:
        - reports/${profile}${item.suffix}: {cache: false}

  table:
    foreach: ${tables}
    do:
      cmd: hohonet stage data/${profile}/plan/table/${key}.json
      deps:
        - data/${profile}/plan/table/${key}.json
        - data/${profile}/scores/${key}
      outs:
        - data/${profile}/parts/${item.report}/${key}
      metrics:
        - data/${profile}/metrics/${key}.json

  figures:
    foreach: ${figures}
    do:
      cmd: hohonet stage data/${profile}/plan/figures/${item}.json
      deps:
        - data/${profile}/plan/figures/${item}.json
        - data/${profile}/cache/${item}
      outs:
        - data/${profile}/parts/main/figures-${item}

  describe:
    foreach: ${datasets}
    do:
      cmd: hohonet stage data/${profile}/plan/describe/${key}.json
      deps:
        - data/${profile}/plan/describe/${key}.json
        - data/${profile}/cache/${key}
      outs:
        - data/${profile}/parts/${item.report}/data-${key}

  speed:
    foreach: ${timed}
    do:
      cmd: hohonet stage data/${profile}/plan/speed/${item}.json
      deps:
        - data/${profile}/plan/speed/${item}.json
      outs:
        - data/${profile}/scores/${item}/speed.json

  score:
    foreach: ${experiments}
    do:
      cmd: hohonet stage data/${profile}/plan/score/${key}.json
      deps:
        - data/${profile}/plan/score/${key}.json
        - data/${profile}/models/${key}
        - data/${profile}/cache/${item.data}
      outs:
        - data/${profile}/scores/${item.table}/${key}

  rescore:
    foreach: ${reuses}
    do:
      cmd: hohonet stage data/${profile}/plan/score/${key}.json
      deps:
        - data/${profile}/plan/score/${key}.json
        - data/${profile}/models/${item.experiment}
        - data/${profile}/cache/${item.data}
      outs:
        - data/${profile}/scores/${item.table}/${key}

  train:
    foreach: ${experiments}
    do:
      cmd: hohonet stage data/${profile}/plan/train/${key}.json
      deps:
        - data/${profile}/plan/train/${key}.json
        - data/${profile}/cache/${item.data}
      outs:
        - data/${profile}/models/${key}
        # Its times and commit differ from run to run. Kept apart, they make nothing downstream stale.
        - data/${profile}/runs/${key}.json
      plots:
        - data/${profile}/curves/${key}.csv: {x: step, y: loss}

  prepare:
    foreach: ${datasets}
    do:
      cmd: hohonet stage data/${profile}/plan/prepare/${key}.json
      deps:
        - data/${profile}/plan/prepare/${key}.json
        - data/${profile}/sources/${key}.json
      outs:
        - data/${profile}/cache/${key}

  # Generates, downloads or locates a dataset. DVC knows raw data only by this manifest of its content.
  source:
    foreach: ${datasets}
    do:
      cmd: hohonet stage data/${profile}/plan/source/${key}.json
      deps:
        - data/${profile}/plan/source/${key}.json
      outs:
        - data/${profile}/sources/${key}.json

  resolve:
    cmd: hohonet resolve
    deps:
      - params.yaml
      - local
      - hohonet
      - hohonet_plugins
      - pipeline/hohonet_pipeline
    params:
      - profile
      - seeds
      - train
    outs:
      - data/${profile}/plan: {cache: false}
