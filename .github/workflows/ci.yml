name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    # .ci/run installs Debian packages as root. The sandbox tests make namespaces, which a container may
    # do only when privileged.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  # The full suite drives Linux programs. These run the behaviour tests that need only what the runner has.
  other:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-15
            more: __test__/mcp/main-job.test.mjs __test__/mcp/protocol.test.mjs
          - os: windows-2022
          - os: windows-2025
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup update stable
      - run: npm test -- __test__/platform ${{ matrix.more }}
