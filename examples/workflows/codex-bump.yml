# Runs on a pull request that changes the pinned codex, and comments with what the upgrade does.
name: codex upgrade

on:
  pull_request:
    paths: [package-lock.json]

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false

      # The checkout is the merge commit, so its first parent is the base branch.
      - id: pins
        name: Read the pin on both sides
        run: |
          pin() { git show "$1:package-lock.json" | jq -er '.packages["node_modules/@openai/codex"].version'; }
          from=$(pin HEAD^)
          to=$(pin HEAD)
          printf 'from=%s\nto=%s\n' "$from" "$to" >> "$GITHUB_OUTPUT"

      - name: Build the harness
        if: steps.pins.outputs.from != steps.pins.outputs.to
        run: npm ci

      - name: Allow user namespaces, for codex's sandbox and the loopback-only network
        run: sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0

      - id: gate
        if: steps.pins.outputs.from != steps.pins.outputs.to
        uses: OWNER/pytest-agentconformance@v0.1.0 # the repository that you install the kit from
        with:
          from: ${{ steps.pins.outputs.from }}
          to: ${{ steps.pins.outputs.to }}

      # The token of a fork's pull request cannot comment. The job summary holds the same text.
      - name: Comment
        if: ${{ !cancelled() && steps.gate.outputs.markdown && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          FINDINGS: ${{ steps.gate.outputs.markdown }}
        run: gh pr comment "$NUMBER" --body-file "$FINDINGS"
