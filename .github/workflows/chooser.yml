# Checks the catalog of schedulers in pull requests, and publishes the chooser's page from main.
# Publishing needs one setting: Settings > Pages > Source: GitHub Actions.
name: Chooser

# For every change, since any may rename a test that the catalog cites.
on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Check the catalog and build the page
        run: scripts/build-chooser build/chooser
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/chooser

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
