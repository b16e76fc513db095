# Publishes a conformance report and its badges to GitHub Pages. To use it for your own server, copy it,
# build the server before the `check` step, and change that step's `uses` and `args`.
name: Conformance

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  check:
    runs-on: ubuntu-latest
    outputs:
      status: ${{ steps.check.outputs.status }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: check
        uses: ./
        with:
          args: demo --revision all
          out: site
      - if: ${{ !cancelled() && steps.check.outputs.status != '' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

  # A failed check is published too, or the last green badge would stay up.
  publish:
    needs: check
    if: ${{ !cancelled() && needs.check.outputs.status != '' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
