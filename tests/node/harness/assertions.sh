# shellcheck shell=bash
# Each assertion takes a claim in words, the text that is wanted, and a command that should succeed and print it.

step() { printf '%4d s  %s\n' "$SECONDS" "$*"; }

fail() {
  local frame
  {
    echo "$*"
    for ((frame = 1; frame < ${#BASH_SOURCE[@]} - 1; frame++)); do
      [[ ${BASH_SOURCE[frame]} == "${BASH_SOURCE[0]}" ]] || echo "  at ${BASH_SOURCE[frame]}:${BASH_LINENO[frame - 1]}"
    done
  } | tee "$NODE/failure" >&2
  # A shell for work by hand stays open.
  [[ $- == *i* ]] && return 1
  exit 1
}

# expect CLAIM WANTED COMMAND...: it holds now.
expect() { holds_within 0 "$@"; }

# await CLAIM WANTED COMMAND...: it comes to hold.
await() { holds_within "$PATIENCE" "$@"; }

holds_within() {
  local deadline=$((SECONDS + $1)) claim=$2 wanted=$3 errors=$TMPDIR/errors.$BASHPID found
  until found=$("${@:4}" 2>"$errors") && [[ $found == "$wanted" ]]; do
    if ((SECONDS >= deadline)); then
      fail "expected that $claim"$'\n'"\$ ${*:4}"$'\n'"$(diff -u --label wanted --label found <(echo "$wanted") <(echo "$found") || true; cat "$errors")"
      return
    fi
    sleep 0.5
  done
  step "$claim"
}

# query FILTER KUBECTL_GET_ARGUMENT...: what a jq filter makes of these objects.
query() { kubectl get --output json "${@:2}" | jq --raw-output --sort-keys "$1"; }

# condition TYPE KUBECTL_GET_ARGUMENT...: its status, if it is about the current generation.
condition() {
  query ".metadata.generation as \$now | .status.conditions[]? | select(.type == \"$1\" and .observedGeneration == \$now) | .status" "${@:2}"
}

# fetch URL [CURL_ARGUMENT...]: the body, or for an error its status code.
fetch() {
  local reply
  reply=$(curl --silent --show-error --max-time 20 --write-out '%{http_code}' "$@") || return
  if [[ $reply == *200 ]]; then echo "${reply%200}"; else echo "${reply: -3}"; fi
}
