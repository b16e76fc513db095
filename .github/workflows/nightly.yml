# Fuzzes mcp-caliper itself. For your own server, copy examples/workflows/fuzz.yml instead.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: target/nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.shard }}-
      - run: cargo install --locked cargo-fuzz
      - run: fuzz/nightly shard "$SEED"
        env:
          SEED: ${{ github.run_number }}${{ matrix.shard }}
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: target/nightly/corpus
          key: corpus-${{ matrix.shard }}-${{ github.run_id }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: |
            target/nightly/artifacts
            target/nightly/reports

  trials:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: fuzz/nightly trials

  specification:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          repository: modelcontextprotocol/modelcontextprotocol
          path: target/specification
          persist-credentials: false
      - run: cargo test --locked --workspace --test links --test model -- --ignored
        env:
          MCP_SPECIFICATION: ${{ github.workspace }}/target/specification

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
          path: target/nightly
      - run: fuzz/nightly merge
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: target/nightly/site
