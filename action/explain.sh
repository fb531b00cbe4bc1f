#!/usr/bin/env bash
# Runs `etio why`, and writes its answer as the job's summary, as annotations and as files.
# action.yml sets the variables that begin with ETIO_ACTION.
# shellcheck disable=SC2153
set -euo pipefail

directory=$(mktemp -d "$RUNNER_TEMP/etio.XXXXXX")
# The name of an artifact allows fewer characters than that of a workflow.
name=${ETIO_ACTION_NAME//[^[:alnum:]_.-]/_}
printf 'directory=%s\nname=%s\n' "$directory" "$name" >>"$GITHUB_OUTPUT"
# GitHub closes an alert once a later upload of the same category lacks it.
category="etio/$name/"

if [ "$ETIO_ACTION_STATUS" = success ]; then
    jq -n --arg id "$category" \
        '{version: "2.1.0", runs: [{tool: {driver: {name: "etio"}}, automationDetails: {id: $id}, results: []}]}' \
        >"$directory/why.sarif"
    exit
fi

etio=$ETIO_ACTION_BINARY
options=(--budget "$ETIO_ACTION_BUDGET" --format json --output "$directory/why.json")
if [ -e "$ETIO_ACTION_JUNIT" ]; then
    options+=(--junit "$ETIO_ACTION_JUNIT")
elif [ -n "$ETIO_ACTION_JUNIT" ]; then
    echo "::warning::There is no $ETIO_ACTION_JUNIT in $PWD, so etio records the whole suite."
fi
# The first push of a branch has no commit before it, and after a forced push that one is gone.
if [ -n "$ETIO_ACTION_BASE" ] && git cat-file -e "$ETIO_ACTION_BASE^{commit}" 2>/dev/null &&
    [[ $ETIO_ACTION_OPTIONS != *--base* && $ETIO_ACTION_OPTIONS != *--slower* ]]; then
    options+=(--base "$ETIO_ACTION_BASE")
fi
# Both inputs are shell text, as a `run` step is, so they may have unset variables and comments.
set +u
eval "options+=($ETIO_ACTION_OPTIONS"$'\n)'
command=(bash -eo pipefail -c "$ETIO_ACTION_COMMAND")
needs_shell=$'[;&|<>(\n]|^[A-Za-z_][A-Za-z_0-9]*='
if ! [[ ${ETIO_ACTION_COMMAND%$'\n'} =~ $needs_shell ]]; then
    eval "command=($ETIO_ACTION_COMMAND"$'\n)'
fi
set -u

# What etio prints quotes tests and commits, which must not pass for commands to the runner.
marker=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$marker"
status=0
"$etio" why "${options[@]}" -- "${command[@]}" 2>&1 || status=$?
[ ! -e "$directory/why.json" ] || "$etio" report "$directory/why.json" 2>&1
echo "::$marker::"
# Status 3 still comes with an answer.
if [ $status != 0 ] && [ $status != 3 ] || [ ! -e "$directory/why.json" ]; then
    echo "::error::etio found no answer; its message is above"
    exit 1
fi

report() {
    "$etio" report "$directory/why.json" --format "$1"
}
report github
report html >"$directory/why.html"
report markdown | tee "$directory/why.md" >>"$GITHUB_STEP_SUMMARY"
report sarif | jq --arg id "$category" '.runs[0].automationDetails.id = $id' >"$directory/why.sarif"
{
    echo "result=$directory/why.json"
    jq -r '.failures[0] | "verdict=\(.verdict // "")",
        "commit=\(if .verdict == "confirmed" then .culprit.commit // "" else "" end)"' "$directory/why.json"
} >>"$GITHUB_OUTPUT"
