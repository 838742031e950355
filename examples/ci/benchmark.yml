# Copy this to .github/workflows/ in a repository that keeps postgresql.conf and workload.sql.
# Set the repository's variable PGBENCHCTL_SOURCE to where pipx finds pgbenchctl, such as a git URL.
name: Benchmark

"on":
  pull_request:
    paths: [postgresql.conf]

permissions:
  contents: read

env:
  SERVER: "18"
  FAIL_BELOW: "0.95"
  OPTIONS: --scale 10 --clients 2 --budget 10m

jobs:
  sweep:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # A pull request is checked out as a merge, whose first parent is its base.
          fetch-depth: 2

      - name: Install pgbenchctl
        env:
          SOURCE: ${{ vars.PGBENCHCTL_SOURCE }}
        run: pipx install "$SOURCE"

      - name: Compare the configs
        run: |
          git show HEAD^1:postgresql.conf > before.conf
          read -ra options <<< "$OPTIONS"
          pgbenchctl sweep "$SERVER" --config before.conf --config postgresql.conf \
            --script workload.sql "${options[@]}" --out run \
            --fail-below "$FAIL_BELOW" --format markdown >> "$GITHUB_STEP_SUMMARY"

      - name: Write the JUnit file
        if: ${{ !cancelled() }}
        # The step above has given the gate's status already.
        continue-on-error: true
        run: pgbenchctl report run --fail-below "$FAIL_BELOW" --format junit -o junit.xml

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: benchmark
          path: |
            run
            junit.xml
