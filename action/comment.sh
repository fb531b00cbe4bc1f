#!/usr/bin/env bash
# Keeps one comment on the pull request up to date. Once the tests pass, it says so.
set -euo pipefail

# The token goes through a pipe, where no other process can see it.
api() {
    curl --silent --fail --header @<(echo "Authorization: Bearer $ETIO_ACTION_TOKEN") \
        --header 'Accept: application/vnd.github+json' --request "$1" "$GITHUB_API_URL/$2" "${@:3}"
}

give_up() {
    echo "::warning::etio could not write its comment; the answer is in the job's summary. The job needs the permission \`pull-requests: write\`, which a pull request from a fork never gets."
    exit
}

marker="<!-- etio $ETIO_ACTION_NAME -->"
issues=repos/$GITHUB_REPOSITORY/issues
# Anybody can write the marker, so the author must fit too. The token of a workflow or an app has no user.
login=$(api GET user | jq -r .login) || login=
id=
for ((page = 1; ; page++)); do
    comments=$(api GET "$issues/$ETIO_ACTION_PULL_REQUEST/comments?per_page=100&page=$page") || give_up
    id=$(jq -r --arg marker "$marker" --arg login "$login" 'map(select(
        (.body | startswith($marker)) and (if $login == "" then .user.type == "Bot" else .user.login == $login end)
    ))[0].id // ""' <<<"$comments")
    if [ -n "$id" ] || [ "$(jq length <<<"$comments")" -lt 100 ]; then
        break
    fi
done

if [ -e "$ETIO_ACTION_DIRECTORY/why.md" ]; then
    text=$(cat "$ETIO_ACTION_DIRECTORY/why.md")
elif [ -n "$id" ]; then
    text="The tests pass again."
else
    exit 0
fi
run=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID
body=$(printf '%s\n%s\n\nFrom etio, in [this run](%s).\n' "$marker" "$text" "$run" | jq -Rs '{body: .}')
if [ -n "$id" ]; then
    request=(PATCH "$issues/comments/$id")
else
    request=(POST "$issues/$ETIO_ACTION_PULL_REQUEST/comments")
fi
api "${request[@]}" --header 'Content-Type: application/json' --data-binary @- <<<"$body" >/dev/null || give_up
