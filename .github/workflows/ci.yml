name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        image: ["python:3.11-bookworm", "python:3.13-trixie"]
    # .ci/run installs Debian's packages, as root.
    container:
      image: ${{ matrix.image }}
      options: --init --shm-size=1g
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run
