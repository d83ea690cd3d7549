# shellcheck shell=bash
# Runs named steps, and tells how long each took.

step_summary=
current_step=
current_step_began=0

# step NAME COMMAND...
# The command is not tested with `if` or `||`, which would turn `set -e` off inside a function.
step() {
    current_step=$1
    current_step_began=$SECONDS
    shift
    say "==> $current_step"
    "$@"
    end_step ""
}

end_step() {
    local line
    line=$(timed_line $((SECONDS - current_step_began)) "$current_step$1")
    say "<== $line"
    step_summary+=$line$'\n'
    current_step=
}

timed_line() {
    printf '%3d min %02d s  %s' $(($1 / 60)) $(($1 % 60)) "$2"
}

# For an EXIT trap: a step that has not ended by then has failed.
summarise_steps() {
    [[ -z $current_step ]] || end_step " (FAILED)"
    say $'\n'"$step_summary$(timed_line "$SECONDS" "in all")"
}
