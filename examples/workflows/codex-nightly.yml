# Checks the newest codex every night, so that a break is known before anyone bumps the pin.
name: newest codex

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - id: pin
        name: Build the harness and read its pin
        run: |
          npm ci
          version=$(jq -er '.packages["node_modules/@openai/codex"].version' package-lock.json)
          echo "version=$version" >> "$GITHUB_OUTPUT"

      - name: Allow user namespaces, for codex's sandbox and the loopback-only network
        if: runner.os == 'Linux'
        run: sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0

      - uses: OWNER/pytest-agentconformance@v0.1.0 # the repository that you install the kit from
        with:
          from: ${{ steps.pin.outputs.version }}
          to: latest

      - name: Keep the evidence
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: agentconformance-evidence-${{ matrix.os }}
          path: .agentconformance
          include-hidden-files: true
