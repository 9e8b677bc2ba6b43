name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make lint

  without-an-engine:
    name: Unit tests on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2025, macos-15]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install -r requirements-dev.txt -e .
      - run: python -m pytest tests/unit

  arm64:
    name: The contract suite on arm64
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 40
    env:
      ONYX_IMAGE_SOURCE: registry
    steps:
      - uses: actions/checkout@v4
      - run: make pull-images
      - run: .venv/bin/onyx doctor
      - run: .venv/bin/pytest tests/unit tests/contract --mode warm

  upstream-images:
    name: ${{ matrix.language }} on its upstream image
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        language: ${{ fromJSON(needs.languages.outputs.names) }}
    needs: languages
    env:
      ONYX_IMAGE_SOURCE: registry
      LANGUAGE_NAME: ${{ matrix.language }}
    steps:
      - uses: actions/checkout@v4
      - run: make pull-images LANGUAGES="$LANGUAGE_NAME"
      - run: .venv/bin/pytest tests/contract --mode warm --mode cold --language "$LANGUAGE_NAME"

  languages:
    runs-on: ubuntu-24.04
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          names=$(basename -s .py executors/*.py | jq --raw-input . | jq --slurp --compact-output .)
          echo "names=$names" >>"$GITHUB_OUTPUT"
