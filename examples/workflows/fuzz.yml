# Fuzzes your server each night. Copy it to .github/workflows/, replace OWNER and REF, build the server before the
# `fuzz` step, and put its command after the `--`.
name: Fuzz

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
          path: mcp-corpus
          key: mcp-corpus-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: mcp-corpus-${{ matrix.shard }}-
      - name: fuzz
        uses: OWNER/mcp-caliper@REF
        with:
          args: >-
            fuzz --time 10m --seed ${{ github.run_number }}${{ matrix.shard }} --corpus mcp-corpus
            --findings results/findings --json results/shard-${{ matrix.shard }}.json
            -- node dist/server.js
      # A night with a finding has a corpus worth keeping too.
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: mcp-corpus
          key: mcp-corpus-${{ matrix.shard }}-${{ github.run_id }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}
          path: results

  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          merge-multiple: true
      - uses: OWNER/mcp-caliper@REF
        with:
          args: report shard-1.json shard-2.json shard-3.json shard-4.json
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: |
            mcp-caliper-report
            findings
