# shellcheck shell=bash
# Starts, watches and stops a server. Each has a folder in $STACK_DIR, with its `pid`, `port` and `log`.

readonly PATIENCE_SECONDS=120

# wait_until WHAT COMMAND...
wait_until() {
    local what=$1 deadline=$((SECONDS + PATIENCE_SECONDS))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || die "waited $PATIENCE_SECONDS s for $what"
        sleep 0.05
    done
}

port_is_free() {
    perl -MIO::Socket::INET -e \
        'exit !IO::Socket::INET->new(Listen => 1, ReuseAddr => 1, LocalAddr => "127.0.0.1:$ARGV[0]")' "$1"
}

# port_of SERVER [FILE]
# Chosen once, and below the range of outgoing connections, so that none takes it while its server is stopped.
# The ports below these are the tests' own.
port_of() {
    local file=$STACK_DIR/$1/${2:-port} port
    until [[ -s $file ]]; do
        port=$((20000 + RANDOM % 12000))
        if port_is_free "$port" && ! grep -qsx "$port" "$STACK_DIR"/*/*port; then
            echo "$port" >"$file"
        fi
    done
    cat "$file"
}

# A pid may have passed to another program, so the process must also name the server's folder.
is_running() {
    local folder=$STACK_DIR/$1
    [[ -s $folder/pid && $(ps -ww -o args= -p "$(<"$folder/pid")") == *"$folder/"* ]]
}

has_stopped() {
    ! is_running "$1"
}

# launch SERVER COMMAND...
launch() {
    local folder=$STACK_DIR/$1
    shift
    if [[ -e $folder/log ]]; then
        cat "$folder/log" >>"$folder/earlier.log"
    fi
    : >"$folder/log"
    (
        cd "$folder" || exit
        # Job control gives the server a process group of its own, out of reach of the caller's Ctrl-C.
        set -m
        nohup "$@" </dev/null &>>log &
        echo $! >pid
    )
}

# Until a new process has replaced the shell that forked it, it has written nothing and `is_running` cannot know it.
is_ready_or_die() {
    local server=$1 folder=$STACK_DIR/$1
    [[ -s $folder/log ]] || return 1
    if has_stopped "$server"; then
        tail -n 30 "$folder/log" >&2
        die "$server stopped while it was starting"
    fi
    "${server}_is_ready"
}

# halt SERVER SIGNAL
halt() {
    local server=$1 signal=$2 folder=$STACK_DIR/$1
    if is_running "$server"; then
        # A test may have frozen it, and a frozen process acts on no signal but KILL.
        kill -CONT "$(<"$folder/pid")"
        kill "-$signal" "$(<"$folder/pid")"
        wait_until "$server to stop" has_stopped "$server"
        wait_until "$server to give up its port" port_is_free "$(port_of "$server")"
    fi
    rm -f "$folder/pid"
}
