name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 * * 1" # The official images change without any commit here.

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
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
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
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
      - uses: actions/checkout@v7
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
      - uses: actions/checkout@v7
      - run: make pull-images LANGUAGES="$LANGUAGE_NAME"
      - run: .venv/bin/pytest tests/contract --mode warm --mode cold --language "$LANGUAGE_NAME"

  integration:
    name: The integration tests on the upstream images
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - name: Make room for the images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: sudo ONYX_IMAGE_SOURCE=registry make test-all ARGS="tests/integration -m 'not slow'"

  earlier-versions:
    name: The earlier toolchains' upstream images
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      ONYX_IMAGE_SOURCE: registry
    steps:
      - uses: actions/checkout@v7
      - run: make .venv/installed
      - run: .venv/bin/pytest tests/integration/languages/test_versions.py -k every_earlier_toolchain

  languages:
    runs-on: ubuntu-24.04
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v7
      - id: list
        run: |
          names=$(dirname executors/*/__init__.py | cut -d / -f 2 | jq --raw-input . | jq --slurp --compact-output .)
          echo "names=$names" >>"$GITHUB_OUTPUT"
