# A tag such as v0.1.0 makes a draft release, with an archive, a wheel and an npm package for each platform. It publishes
# to no registry.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          rustup target add "$TARGET"
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: python packaging/build dist --archive
      - name: Try the wheel and the npm packages
        run: |
          python -m pip install --no-index dist/*.whl
          npm install --prefix target/installed --offline ./dist/*.tgz
          for command in mcp-caliper target/installed/node_modules/.bin/mcp-caliper; do
            test "$("$command" --version)" = "mcp-caliper ${GITHUB_REF_NAME#v}"
            "$command" demo
          done
      - name: Check the catalogue, and start on Alpine and on an old glibc
        if: runner.os == 'Linux'
        run: |
          mcp-caliper list --markdown | diff - docs/checks.md
          for image in alpine centos:7; do
            docker run --rm --network none --volume "$(command -v mcp-caliper):/mcp-caliper:ro" "$image" /mcp-caliper demo
          done
      # Every platform makes the same launcher.
      - if: matrix.target != 'x86_64-unknown-linux-musl'
        run: rm "dist/mcp-caliper-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum -- mcp* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --verify-tag ./mcp* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
