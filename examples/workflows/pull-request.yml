# Fails a pull request that breaks a check or a caller. Copy it to .github/workflows/, replace OWNER and REF, build the
# server before the last step, and put its command after the `--`.
#
# mcp-report.json is committed. To make it, or to accept a change, run the same with --json in place of --compare.
name: MCP

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/mcp-caliper@REF
        with:
          args: server --revision all --allow-inherited --compare mcp-report.json -- node dist/server.js
