# Checks a Rust server on each system. Copy it to .github/workflows/, replace OWNER and REF, and put your server's
# command after the `--`.
name: MCP

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: cargo build --locked
      - uses: OWNER/mcp-caliper@REF
        with:
          args: server --allow-inherited -- target/debug/notes
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: mcp-report-${{ matrix.os }}
          path: mcp-caliper-report
