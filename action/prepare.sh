#!/usr/bin/env bash
# Gets what etio needs from the job: the history, and the best sandbox that the runner allows.
set -euo pipefail

if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
    # The token stays out of the files and of the command line. The empty value drops the header that
    # actions/checkout may have left, since a server refuses two.
    header="http.$GITHUB_SERVER_URL/.extraheader"
    credentials=$(printf 'x-access-token:%s' "$ETIO_ACTION_TOKEN" | base64 | tr -d '\n')
    echo "::add-mask::$credentials"
    GIT_TERMINAL_PROMPT=0 GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=$header GIT_CONFIG_VALUE_0='' \
        GIT_CONFIG_KEY_1=$header GIT_CONFIG_VALUE_1="Authorization: basic $credentials" \
        git fetch --quiet --no-tags --no-recurse-submodules --deepen="$ETIO_ACTION_DEPTH" \
        origin "$(git rev-parse HEAD)" ||
        echo "::warning::The history could not be fetched, so etio can search only the commits that are checked out. The job needs the permission \`contents: read\`."
fi

# Ubuntu 24.04 forbids user namespaces. Only a machine that is thrown away after the job is changed.
setting=kernel.apparmor_restrict_unprivileged_userns
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n $setting 2>/dev/null)" = 1 ]; then
    sudo -n sysctl -q "$setting=0" || echo "User namespaces stay forbidden, so the sandbox uses Landlock."
fi
