name: bugs
description: Audits the checked-out code with an agent CLI. Findings stay in private files, out of the log.

inputs:
  scope:
    description: Named scopes or paths, separated by spaces. By default the whole repository.
  since:
    description: Audit only what changed against this ref. The checkout needs its history.
  fail-on:
    description: Fail on an open bug at least this severe. Off by default, since anyone can see that a check failed.
  new-only:
    description: With fail-on, count only new bugs.
    default: "false"
  budget-usd:
    description: Stop when the agents have spent this much.
  limit:
    description: How many files to hunt.
  shard:
    description: Hunt only part I/N of the targets.
  agent:
    description: claude or codex. By default the first on PATH.
  agent-command:
    description: Any other agent, as a shell command.
  model:
    description: The agent's model.
  show-findings:
    description: Print the report and the audit's progress in the log. For private repositories only.
    default: "false"

outputs:
  status:
    description: 0 done, 1 findings at or above fail-on, 2 error or incomplete audit.
    value: ${{ steps.audit.outputs.status }}
  sarif:
    description: The SARIF file, if the audit got as far as a report.
    value: ${{ steps.audit.outputs.sarif }}
  folder:
    description: The folder with bugs.sarif, report.md, ledger.jsonl and audit.log. All may tell of unfixed bugs.
    value: ${{ steps.audit.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Build bugs
      shell: bash
      # From the action's own folder, so that the audited repository's Cargo settings do not apply.
      working-directory: ${{ github.action_path }}
      run: |
        if ! command -v bugs >/dev/null; then
          cargo install --quiet --locked --path . --root "$RUNNER_TEMP/bugs-program"
          echo "$RUNNER_TEMP/bugs-program/bin" >>"$GITHUB_PATH"
        fi

    - name: Audit
      id: audit
      shell: bash
      env:
        SCOPE: ${{ inputs.scope }}
        SINCE: ${{ inputs.since }}
        FAIL_ON: ${{ inputs.fail-on }}
        NEW_ONLY: ${{ inputs.new-only }}
        BUDGET_USD: ${{ inputs.budget-usd }}
        LIMIT: ${{ inputs.limit }}
        SHARD: ${{ inputs.shard }}
        AGENT: ${{ inputs.agent }}
        AGENT_COMMAND: ${{ inputs.agent-command }}
        MODEL: ${{ inputs.model }}
        SHOW_FINDINGS: ${{ inputs.show-findings }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/bugs.XXXXXX")
        export BUGS_HOME=${BUGS_HOME:-$folder/state}
        flags=(
          ${SINCE:+"--since=$SINCE"} ${FAIL_ON:+"--fail-on=$FAIL_ON"} ${BUDGET_USD:+"--budget-usd=$BUDGET_USD"}
          ${LIMIT:+"--limit=$LIMIT"} ${SHARD:+"--shard=$SHARD"} ${MODEL:+"--model=$MODEL"}
          ${AGENT:+"--agent=$AGENT"} ${AGENT_COMMAND:+"--agent-command=$AGENT_COMMAND"}
        )
        if [[ $NEW_ONLY == true ]]; then flags+=(--new-only); fi
        read -ra scope <<<"${SCOPE//$'\n'/ }"
        # A dry run knows of no finding, so a wrong input may be explained in public.
        bugs audit --dry-run "${flags[@]}" -- "${scope[@]}" >/dev/null

        status=0
        {
          bugs prepare >&2 || true
          bugs audit --format sarif "${flags[@]}" -- "${scope[@]}" >"$folder/bugs.sarif" || status=$?
          bugs report >"$folder/report.md" || true
          bugs export --out "$folder/ledger.jsonl" || true
        } 2>"$folder/audit.log"
        {
          echo "status=$status"
          echo "folder=$folder"
          if [[ $(head -c 1 "$folder/bugs.sarif") == "{" ]]; then echo "sarif=$folder/bugs.sarif"; fi
        } >>"$GITHUB_OUTPUT"

        if [[ $SHOW_FINDINGS == true ]]; then
          # A model's text must not be taken for a workflow command.
          fence=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
          echo "::stop-commands::$fence"
          cat "$folder/audit.log" "$folder/report.md"
          echo "::$fence::"
        fi
        case $status in
          0) echo "The audit is complete." ;;
          1) echo "The audit did not pass fail-on." ;;
          *) echo "The audit is incomplete. Check the agent, its key and the budget; audit.log has the reason." ;;
        esac
        exit "$status"
