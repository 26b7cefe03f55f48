# The tests that need a real macOS or Windows. `.ci/run` has all that Linux can do.
name: Hosts

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust and clang
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
          brew install llvm
          echo "SUBZERO_CLANG=$(brew --prefix llvm)/bin/clang" >>"$GITHUB_ENV"
      - run: scripts/test-macos --native

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - name: Keep the line ends of the tests' files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
      # The runner has clang and Visual Studio's libraries.
      - run: scripts/test-windows --native
