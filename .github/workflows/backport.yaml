# Backports a merged PR to each branch that a label such as `backport release-0.2` names.
#
# This trigger has write access even for a fork's PR. So only the default branch is checked out and run, and no text of
# the PR is ever expanded into the script: the labels arrive in a variable and must match a pattern.
name: Backport

on:
  pull_request_target:
    types: [closed, labeled]
    branches: [main]

permissions: {}

concurrency: backport-${{ github.event.pull_request.number }}-${{ github.event.label.name }}

jobs:
  backport:
    if: >-
      github.event.pull_request.merged &&
      contains(github.event.label.name || join(github.event.pull_request.labels.*.name), 'backport release-')
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          fetch-depth: 0
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install --constraint constraints.txt '.[release]'

      - name: Backport, or say why not
        env:
          GH_TOKEN: ${{ secrets.BACKPORT_TOKEN || github.token }}
          GH_REPO: ${{ github.repository }}
          PR: ${{ github.event.pull_request.number }}
          LABELS: ${{ github.event.label.name || join(github.event.pull_request.labels.*.name) }}
          UPSTREAM_REMOTE: origin
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          failed=0
          IFS=, read -r -a labels <<< "$LABELS"
          for label in "${labels[@]}"; do
            [[ $label =~ ^backport\ (release-[0-9]+\.[0-9]+)$ ]] || continue
            branch=${BASH_REMATCH[1]}
            # The output has titles and paths in it. In the log, a line of theirs could pass for a workflow command.
            output=$(tidegate-release pick "origin/$branch" "#$PR" --yes 2>&1) && status=0 || status=$?
            case $status in
              0) outcome="is done" ;;
              3) outcome="stopped at a conflict" ;;
              *) outcome="failed" ;;
            esac
            echo "The backport to $branch $outcome."
            (( status )) || continue
            failed=1
            tidegate-release abort > /dev/null
            output=${output%%$'\n\nStopped at '*} # the rest points to a worktree on this runner
            output=${output:0:30000}
            # Indented, the output is a code block that nothing in it can close.
            printf 'The backport to %s %s.\n\n    %s\n\nTo do it by hand:\n\n    tidegate-release pick upstream/%s %s\n' \
              "$branch" "$outcome" "${output//$'\n'/$'\n    '}" "$branch" "$PR" | gh pr comment "$PR" --body-file=- || true
          done
          exit "$failed"
