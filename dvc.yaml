# The pipeline, from the reports back to the data. Each stage is listed before what it needs, so that DVC finishes
# one table before it starts on the next.
#
# `resolve` turns params.yaml into one plan per stage. A plan holds that stage's parameters and the hash of every
# source file that it imports, so a stage that depends on its plan reruns exactly when its settings or code change.
# `hohonet stage PLAN` runs the module of the stage's name in pipeline/hohonet_pipeline/stages.
# A stage whose dataset is absent writes placeholders, and its cells say "not run".
stages:
  publish:
    foreach: ${reports}
    do:
      desc: Log the whole report to MLflow.
      cmd: hohonet stage data/${profile}/plan/publish/${key}.json
      deps:
        - data/${profile}/plan/publish/${key}.json
        - reports/${profile}${item.suffix}

  report:
    foreach: ${reports}
    do:
      desc: Join tables, figures and data reports into one folder, with MLflow's run ids.
      cmd: hohonet stage data/${profile}/plan/report/${key}.json
      deps:
        - data/${profile}/plan/report/${key}.json
        - data/${profile}/parts/${key}
        - data/${profile}/logged/${key}
      outs:
        - reports/${profile}${item.suffix}: {cache: false}

  log:
    foreach: ${tables}
    do:
      desc: Log a table's trainings, rows and page to MLflow.
      cmd: hohonet stage data/${profile}/plan/log/${key}.json
      deps:
        - data/${profile}/plan/log/${key}.json
        - data/${profile}/parts/${item.report}/${key}
      outs:
        - data/${profile}/logged/${item.report}/${key}.json

  table:
    foreach: ${tables}
    do:
      desc: Build a table from its rows' scores.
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
      desc: Draw the paper's Figures 2 and 5.
      cmd: hohonet stage data/${profile}/plan/figures/${item}.json
      deps:
        - data/${profile}/plan/figures/${item}.json
        - data/${profile}/cache/${item}
      outs:
        - data/${profile}/parts/main/figures-${item}

  describe:
    foreach: ${datasets}
    do:
      desc: Write a dataset's data report.
      cmd: hohonet stage data/${profile}/plan/describe/${key}.json
      deps:
        - data/${profile}/plan/describe/${key}.json
        - data/${profile}/cache/${key}
      outs:
        - data/${profile}/parts/${item.report}/data-${key}

  speed:
    foreach: ${timed}
    do:
      desc: Time a table's networks against each other.
      cmd: hohonet stage data/${profile}/plan/speed/${item}.json
      deps:
        - data/${profile}/plan/speed/${item}.json
      outs:
        - data/${profile}/scores/${item}/speed.json

  score:
    foreach: ${experiments}
    do:
      desc: Score an experiment's models, panorama by panorama.
      cmd: hohonet stage data/${profile}/plan/score/${key}.json
      deps:
        - data/${profile}/plan/score/${key}.json
        - data/${profile}/models/${key}
        - data/${profile}/runs/${key}.json
        - data/${profile}/cache/${item.data}
      outs:
        - data/${profile}/scores/${item.table}/${key}

  rescore:
    foreach: ${reuses}
    do:
      desc: Score an experiment's models for a further row.
      cmd: hohonet stage data/${profile}/plan/score/${key}.json
      deps:
        - data/${profile}/plan/score/${key}.json
        - data/${profile}/models/${item.experiment}
        - data/${profile}/runs/${item.experiment}.json
        - data/${profile}/cache/${item.data}
      outs:
        - data/${profile}/scores/${item.table}/${key}

  train:
    foreach: ${experiments}
    do:
      desc: Train an experiment, once for each fold and seed.
      cmd: hohonet stage data/${profile}/plan/train/${key}.json
      deps:
        - data/${profile}/cache/${item.data}
      params:
        - data/${profile}/plan/train/${key}.json: [model, recipe, train_on, members, untrained, code_digest]
      outs:
        - data/${profile}/models/${key}
        - data/${profile}/runs/${key}.json
      plots:
        - data/${profile}/curves/${key}.csv: {x: step, y: loss}

  prepare:
    foreach: ${datasets}
    do:
      desc: Turn a dataset's raw files into a checked cache.
      cmd: hohonet stage data/${profile}/plan/prepare/${key}.json
      deps:
        - data/${profile}/plan/prepare/${key}.json
        - data/${profile}/sources/${key}.json
      outs:
        - data/${profile}/cache/${key}

  source:
    foreach: ${datasets}
    do:
      desc: Render, download or find a dataset. DVC knows its raw files only by this manifest.
      cmd: hohonet stage data/${profile}/plan/source/${key}.json
      deps:
        - data/${profile}/plan/source/${key}.json
      outs:
        - data/${profile}/sources/${key}.json

  # It runs every time, since DVC sees neither a dataset's copy nor what a plugin reads. With no change it is quick.
  resolve:
    desc: Check params.yaml, and write every other stage's plan.
    cmd: hohonet resolve
    always_changed: true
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
      - data/${profile}/plan
