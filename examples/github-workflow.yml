# A weekly audit whose findings go only to code scanning, which needs write access to read.
# It does not run on pull requests: there, code scanning shows results to every reader as annotations.
name: bugs

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read
  security-events: write

jobs:
  audit:
    # A branch may have an open pull request, which would show its results.
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install the agent and the sandbox
        working-directory: ${{ runner.temp }}
        run: |
          npm install --global @anthropic-ai/claude-code@2.1.358
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
      - id: bugs
        uses: OWNER/bugs@COMMIT # Where you got bugs from, pinned.
        with:
          budget-usd: "100"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      # Only after a complete audit: an upload closes every alert that it lacks.
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.bugs.outputs.sarif }}
          category: bugs
