name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make this commit's results the baseline
        type: boolean
        default: false

permissions:
  contents: read

# Each run adds to the history that the one before it left.
concurrency:
  group: nightly

defaults:
  run:
    shell: bash

env:
  # Optional: set this repository variable to the index of PyTorch's CPU builds, which install far faster.
  PIP_EXTRA_INDEX_URL: ${{ vars.PIP_EXTRA_INDEX_URL }}

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      actions: read # for earlier runs' artifacts
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make install

      # Artifacts, since a cache is evicted after a week or when room runs out. Only those that this repository's
      # default branch made are taken.
      - name: Restore the baseline and the history
        id: restore
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          branch=$(gh api "repos/$GITHUB_REPOSITORY" --jq .default_branch)
          for part in baseline history; do
            newest=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=nightly-$part&per_page=100" |
              jq --compact-output --arg branch "$branch" '
                .artifacts | map(select(.expired | not) | select(.workflow_run |
                  .head_branch == $branch and .head_repository_id == .repository_id)) | max_by(.created_at) // empty')
            if [[ -n "$newest" ]]; then
              gh run download "$(jq .workflow_run.id <<< "$newest")" --name "nightly-$part" --dir "nightly/demo/$part"
              soon=$(jq '(.expires_at | fromdate) < now + 30 * 86400' <<< "$newest")
              echo "$part-expires-soon=$soon" >> "$GITHUB_OUTPUT"
            fi
          done

      - name: Run the nightly checks
        id: nightly
        run: .venv/bin/hohonet nightly --profile demo ${{ inputs.accept && '--accept' || '' }}

      - name: Show the summary
        if: ${{ !cancelled() && steps.nightly.outcome != 'skipped' }}
        run: |
          if [[ -f nightly/demo/summary.md ]]; then
            cat nightly/demo/summary.md
          else
            echo "The nightly did not run; its log says why. With no baseline yet, run this workflow with **accept**."
          fi >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the history
        if: ${{ !cancelled() && steps.restore.outcome == 'success' }}
        uses: actions/upload-artifact@v5
        with:
          name: nightly-history
          path: nightly/demo/history
          retention-days: 90
          if-no-files-found: ignore
          overwrite: true

      # It is large, so it goes up only when it is new or about to expire.
      - name: Keep the baseline
        if: >-
          !cancelled() && steps.restore.outcome == 'success' &&
          (inputs.accept && steps.nightly.outcome == 'success' || steps.restore.outputs.baseline-expires-soon == 'true')
        uses: actions/upload-artifact@v5
        with:
          name: nightly-baseline
          path: nightly/demo/baseline
          retention-days: 90
          if-no-files-found: error
          overwrite: true

  # On a runner of its own, so that it neither disturbs the nightly's timings nor is skipped when that fails.
  slow-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make test-slow
