name: Test

on:
  push:
    branches: [main, "release-*"]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Keep the control plane's programs
        uses: actions/cache@v4
        with:
          path: ~/.cache/tidegate
          key: programs-${{ runner.os }}-${{ hashFiles('controller/tidegate/sandbox/programs.py') }}
      - name: Get promtool, without which the tests of the alerts are skipped
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends prometheus
      - run: make test

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag tidegate .
      - run: docker run --rm --read-only tidegate run --help
