# Checks a Python server on each system. Copy it to .github/workflows/, replace OWNER and REF, and put your server's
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
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install .
      - uses: OWNER/mcp-caliper@REF
        with:
          args: server --allow-inherited -- python -m notes
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: mcp-report-${{ matrix.os }}
          path: mcp-caliper-report
