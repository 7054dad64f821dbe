name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  reproduce:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - name: Keep the weights and the per-clip store between runs
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/emofuse
            .emofuse
          key: emofuse-${{ github.sha }}
          restore-keys: emofuse-
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends ffmpeg espeak-ng
      - run: make lint test
      - run: make repro
      - name: Post the metric and params diffs, and fail on a regression
        shell: bash
        env:
          BASE: ${{ github.base_ref || github.event.repository.default_branch }}
        run: .venv/bin/emofuse diff "origin/$BASE" --margin 0.03 | tee -a "$GITHUB_STEP_SUMMARY"
