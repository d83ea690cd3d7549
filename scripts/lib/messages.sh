# shellcheck shell=bash
# Messages go to stderr, so that stdout can be given to `eval`.

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "error: $*"
    exit 1
}
