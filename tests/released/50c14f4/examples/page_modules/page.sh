#!/bin/sh
# Show a visitor two modules, and report a click.
# Usage: page.sh VISITOR [POSITION], where POSITION is 1 or 2 if the visitor clicks that module.
set -eu

visitor=${1:?usage: page.sh VISITOR [POSITION]}
experiment=page-modules
fallback="news sport"
server=${PFWS_URL:-http://127.0.0.1:8000}

pfws() {
  path=$1
  shift
  curl --silent --show-error --fail --header "X-API-Key: ${PFWS_API_KEY:-}" "$@" "${server%/}$path"
}

# sed is enough for these plain names. For any others, use jq.
if turn=$(pfws "/experiments/$experiment/next" --get --data-urlencode "unit=$visitor" \
  --max-time "${PAGE_TIMEOUT_SECONDS:-0.5}"); then
  modules=$(echo "$turn" | sed 's/.*"action":\[\([^]]*\)\].*/\1/; s/"//g; s/,/ /g')
  assignment=$(echo "$turn" | sed -n 's/.*"assignment_id":"\([^"]*\)".*/\1/p')
else
  echo "showing the fallback" >&2
  modules=$fallback
  assignment=
fi
echo "$modules"

# No page waits for this, so it can retry. A repeat counts once.
if [ -n "${2:-}" ] && [ -n "$assignment" ]; then
  module=$(echo "$modules" | cut -d ' ' -f "$2")
  pfws /feedback --max-time 10 --retry 3 --retry-all-errors --output /dev/null \
    --header "Content-Type: application/json" \
    --data "{\"experiment_id\": \"$experiment\", \"assignment_id\": \"$assignment\",
             \"rewards\": {\"$module\": 1}}"
fi
