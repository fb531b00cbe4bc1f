# Builds etio from source on the platforms that scripts/test cannot run, and tries it there.
name: Platforms
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  try:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    env: {RUSTUP_TOOLCHAIN: "1.95"}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.12"}
      - uses: actions/setup-go@v6
        with: {go-version: stable, cache: false}
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo build --locked --profile quick --package etio
      - run: target/quick/etio doctor
      - run: scripts/smoke-test target/quick/etio python node go java
