# shellcheck shell=bash
# Reporting and waiting.

say() { printf '[%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"; }

fail() {
    echo "pods: $*" >&2
    exit 1
}

# await WHAT COMMAND...: repeats COMMAND until it succeeds.
await() {
    local deadline=$((SECONDS + ${PATIENCE:-180})) said
    until said=$("${@:2}" 2>&1); do
        ((SECONDS < deadline)) || fail "gave up waiting for $1: $said"
        sleep 1
    done
}

# same WHAT WANTED FOUND: says how they differ, if they do.
same() {
    [[ $2 == "$3" ]] && return
    printf '%s: wanted\n%s\nbut found\n%s\n' "$@" >&2
    return 1
}
